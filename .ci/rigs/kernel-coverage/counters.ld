/* Gathers gcov's counters on pages of their own, which glue.c maps to a file. */
SECTIONS {
  .counters (NOLOAD) : ALIGN(4096) {
    counters_start = .;
    *(.bss.__gcov0.*)
    . = ALIGN(4096);
    counters_end = .;
  }
} INSERT BEFORE .bss;
