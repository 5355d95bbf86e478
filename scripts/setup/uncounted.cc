// Lets any program load a library that counts its edges. A fuzzer has its own functions of these names, which prevail.
extern "C" void __sanitizer_cov_8bit_counters_init(char*, char*) {}
extern "C" void __sanitizer_cov_pcs_init(const void*, const void*) {}
