// A worker that crashes or is killed would take its counts with it. So all processes count in one mapped file.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// counters.ld puts these around the counters, which fill whole pages.
extern char counters_start[], counters_end[];

__attribute__((constructor(101))) static void share_counters(void) {
  size_t size = counters_end - counters_start;
  const char *path = getenv("KERNEL_COUNTERS");
  int file = path ? open(path, O_RDWR | O_CREAT, 0600) : -1;
  if (file < 0 || ftruncate(file, size)) abort();
  if (mmap(counters_start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) abort();
  close(file);
}

// Debian's ruy was built against a newer libc than Debian 12 has.
long __isoc23_strtol(const char *text, char **end, int base) { return strtol(text, end, base); }
