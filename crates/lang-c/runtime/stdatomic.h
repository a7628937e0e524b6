/* libclang reads this in place of gcc's <stdatomic.h>, whose built-in functions it does not accept on atomic objects.
 * Its own header has handed over to that one, and defines everything itself only in a freestanding program. */
#include <stddef.h>
#include <stdint.h>

#pragma push_macro("__STDC_HOSTED__")
#undef __STDC_HOSTED__
#define __STDC_HOSTED__ 0
#undef __CLANG_STDATOMIC_H
#include <stdatomic.h>
#pragma pop_macro("__STDC_HOSTED__")
