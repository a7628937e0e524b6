/* Linked into programs but not libraries: offers a fork server before any constructor has run. */
__attribute__((visibility("hidden"))) void __sievert_start(void);

__attribute__((section(".preinit_array"), used)) static void (*const start)(void) = __sievert_start;
