// The few functions of 64-bit Windows that weft calls.
//
// <windows.h> would give the user's program macros such as `min`, `near` and `ERROR`. These declarations have names of
// their own, so they do not clash with it either.
#pragma once

#if defined(_WIN32)
#include <cstdint>

namespace weft::detail::os::win {

using Handle = std::intptr_t;
using Word = std::uint32_t;  // DWORD

/// OVERLAPPED
struct Position {
  std::uintptr_t internal[2]{};
  std::uint64_t offset = 0;
  Handle event = 0;
};

/// BY_HANDLE_FILE_INFORMATION
struct Information {
  Word attributes, times[6], volume, size_high, size_low, links, index_high, index_low;
};

/// FILE_BASIC_INFO. It counts in 100 ns from 1601.
struct Times {
  std::int64_t created, accessed, written, changed;
  Word attributes;
};

inline constexpr Word generic_read = 0x8000'0000, generic_write = 0x4000'0000, read_attributes = 0x80;
inline constexpr Word share_all = 7, create_new = 1, open_existing = 3, allow_folders = 0x0200'0000;
inline constexpr Word disk_file = 1, folder_attribute = 0x10, reparse_attribute = 0x400, no_attributes = 0xFFFF'FFFF;
inline constexpr int basic_info = 0, end_of_file_info = 6;
inline constexpr Word owner_group_and_permissions = 7;
inline constexpr Word exclusive_at_once = 3, replace_and_write_through = 9;
inline constexpr Word lock_violation = 33, end_of_file = 38;

Word last_error() asm("GetLastError");
Word process_id() asm("GetCurrentProcessId");
Word thread_id() asm("GetCurrentThreadId");
void sleep(Word milliseconds) asm("Sleep");

Handle create_file(const wchar_t* path, Word access, Word sharing, void* security, Word disposition, Word flags,
                   Handle pattern) asm("CreateFileW");
int close(Handle) asm("CloseHandle");
int read(Handle, void* to, Word count, Word* done, Position*) asm("ReadFile");
int write(Handle, const void* from, Word count, Word* done, Position*) asm("WriteFile");
int seek(Handle, std::int64_t offset, std::int64_t* reached, Word origin) asm("SetFilePointerEx");
int flush(Handle) asm("FlushFileBuffers");
int lock(Handle, Word flags, Word reserved, Word count_low, Word count_high, Position*) asm("LockFileEx");
int unlock(Handle, Word reserved, Word count_low, Word count_high, Position*) asm("UnlockFileEx");
Word file_type(Handle) asm("GetFileType");
int describe(Handle, Information*) asm("GetFileInformationByHandle");
int get_info(Handle, int kind, void* info, Word size) asm("GetFileInformationByHandleEx");
int set_info(Handle, int kind, void* info, Word size) asm("SetFileInformationByHandle");
int get_security(Handle, Word parts, void* to, Word room, Word* size) asm("GetKernelObjectSecurity");
Word attributes(const wchar_t* path) asm("GetFileAttributesW");
int move(const wchar_t* from, const wchar_t* to, Word flags) asm("MoveFileExW");

void* load_library(const char* file) asm("LoadLibraryA");
void* find_symbol(void* library, const char* name) asm("GetProcAddress");

}  // namespace weft::detail::os::win
#endif
