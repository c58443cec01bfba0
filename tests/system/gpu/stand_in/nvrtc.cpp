// NVRTC: builds a program with the host's compiler and its sanitizers, as a shared library.
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <string>

#include "stand_in.hpp"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier)
  std::string text, log{}, image{};
};

namespace {

std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string kernel_name(const std::string& text) {
  const std::size_t start = text.find(' ', text.rfind("\nKERNEL(")) + 1;
  return text.substr(start, text.find('(', start) - start);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "NVRTC_ERROR_COMPILATION"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char* /*name*/, int headers,
                               const char* const* /*contents*/, const char* const* /*names*/) {
  stand_in::require(headers == 0, "a program has headers");
  return *program = new _nvrtcProgram{text}, NVRTC_SUCCESS;
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete *program, NVRTC_SUCCESS; }

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  const std::set<std::string> options(given, given + count);
  stand_in::require(options.contains("--gpu-architecture=sm_90") && options.contains("--fmad=false"),
                    "an option is missing");
  const std::string name = kernel_name(program->text);
  if (const char* const folder = stand_in::setting("WEFT_STAND_IN_SOURCES"))
    std::ofstream(std::filesystem::path(folder) / (name + ".cu")) << program->text;

  std::string folder = std::filesystem::temp_directory_path() / "weft-nvrtc-XXXXXX";
  stand_in::require(mkdtemp(folder.data()) != nullptr, "there is no temporary folder");
  std::ofstream(folder + "/kernel.cpp") << program->text
                                        << "extern const stand_in::Kernel stand_in_kernel = stand_in::describe<" << name
                                        << ">(" << name << ");\n";
  const std::string command = "cd '" + folder + "' && LD_PRELOAD= " WEFT_HOST_COMPILE " kernel.cpp -o kernel.so 2>log";
  const bool has_built = std::system(command.c_str()) == 0;  // NOLINT(concurrency-mt-unsafe)
  program->log = contents(folder + "/log");
  const std::string library = contents(folder + "/kernel.so");
  const std::size_t bytes = library.size();
  program->image = std::string(reinterpret_cast<const char*>(&bytes), sizeof bytes) + library;
  std::filesystem::remove_all(folder);
  return has_built ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return *size = program->log.size() + 1, NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return std::memcpy(log, program->log.c_str(), program->log.size() + 1), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return *size = program->image.size(), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  return std::ranges::copy(program->image, image), NVRTC_SUCCESS;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
