// Clang's own table of functions, unlike its header, declares `atomic_store` of a `half` with an atomic value. The two
// forms would be ambiguous in one file.
#include "c11.h"

EACH_ATOMIC_SPACE(STORE, atomic_half, atomic_half, ushort)
