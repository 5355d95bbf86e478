/* The only functions of the library that a program may replace: a fuzzer has its own, as uncounted.cc says. */
{ __sanitizer_cov_*; };
