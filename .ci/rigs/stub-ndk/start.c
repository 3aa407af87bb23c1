/* What the NDK's crtbegin_dynamic.o and unwinder would give a program. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

int main(int, char **, char **);
void __libc_init(void *arguments, void (*on_exit)(void), int (*)(int, char **, char **), void *);

__attribute__((visibility("hidden"))) void *__dso_handle = &__dso_handle;

__attribute__((used)) static void start_main(void *arguments) {
  /* The loader runs the init arrays, and there are no finalizers. */
  static void *no_arrays[6];
  __libc_init(arguments, 0, main, no_arrays);
}

__asm__(".text\n.globl _start\n.type _start, %function\n_start:\n"
#if defined(__aarch64__)
        "mov x29, #0; mov x30, #0; mov x0, sp; b start_main\n"
#elif defined(__arm__)
        "mov fp, #0; mov lr, #0; mov r0, sp; b start_main\n"
#else
        "xor %ebp, %ebp; mov %rsp, %rdi; and $-16, %rsp; call start_main\n"
#endif
);

#ifndef __arm__
/* Debian's unwinder asks glibc's _dl_find_object. Bionic has only dl_iterate_phdr. */
struct query {
  ElfW(Addr) address;
  struct dl_find_object *result;
};

static int visit(struct dl_phdr_info *object, size_t size, void *data) {
  struct query *query = data;
  void *frames = 0;
  int found = 0;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && query->address - start < segment->p_memsz) found = 1;
    if (segment->p_type == PT_GNU_EH_FRAME) frames = (void *)start;
  }
  if (found) query->result->dlfo_eh_frame = frames;
  return found;
}

int _dl_find_object(void *address, struct dl_find_object *result) {
  struct query query = {(ElfW(Addr))address, result};
  return dl_iterate_phdr(visit, &query) ? 0 : -1;
}
#endif
