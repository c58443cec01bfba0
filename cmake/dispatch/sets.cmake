# The instruction sets of weft_dispatch, from the oldest on: their flags, and what __builtin_cpu_supports must find.
set(known_sets sse2 avx2 avx512 avx512vnni)
set(usual_sets sse2 avx2 avx512)

set(sse2_flags -march=x86-64)
set(sse2_features sse2)
set(avx2_flags -march=x86-64-v3)
set(avx2_features x86-64-v3)
set(avx512_flags -march=x86-64-v4)
set(avx512_features x86-64-v4)
set(avx512vnni_flags -march=x86-64-v4 -mavx512vnni)
set(avx512vnni_features x86-64-v4 avx512vnni)
