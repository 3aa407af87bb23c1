#ifndef QEMU_PORT_H_
#define QEMU_PORT_H_

#include "op_server.h"

inline volatile uint32_t& Register(uintptr_t address) { return *reinterpret_cast<volatile uint32_t*>(address); }

op_server::Port OpenPort();

// Starts the server, once memory is set up.
[[noreturn]] void RunFirmware();

#endif  // QEMU_PORT_H_
