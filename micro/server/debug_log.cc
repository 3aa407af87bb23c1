// Hands TFLM's messages to the server. Only they tell a missing op or type from a failure.
// If your firmware has its own DebugLog, leave this file out, and call op_server::Log from there.
#include <stdarg.h>
#include <stdio.h>

#include "op_server.h"
#include "tflm.h"

#ifdef OP_SERVER_TFLM_2020

extern "C" void DebugLog(const char* text) { op_server::Log(text); }

#else

extern "C" int DebugVsnprintf(char* text, size_t size, const char* format, va_list arguments) {
  return vsnprintf(text, size, format, arguments);
}

extern "C" void DebugLog(const char* format, va_list arguments) {
  char text[256];
  vsnprintf(text, sizeof text, format, arguments);
  op_server::Log(text);
}

#endif
