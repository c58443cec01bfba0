// Left to themselves, GCC 12.1 and 12.2 broadcast the 1 over all four places when they target AVX-512.
void store(double* to) {
  const double constant[]{1, 1, 0, 0};
  __builtin_memcpy(to, constant, sizeof constant);
}
