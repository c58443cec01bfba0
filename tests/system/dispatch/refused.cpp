// Shared variables that no link order could make safe.
#if defined(ADDRESS)
inline float halve(float x) { return x / 2; }
inline float (*hook)(float) = &halve;
#else
inline char scratch[__BIGGEST_ALIGNMENT__];
inline char* const hook = scratch;
#endif

void* use() { return reinterpret_cast<void*>(hook); }
