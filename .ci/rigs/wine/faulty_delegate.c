// An external delegate for Windows. When it is applied to a model, it crashes, or with HANGS it never returns.
#include <windows.h>

static int prepare(void *context, void *delegate) {
  if (HANGS) Sleep(INFINITE);
  return *(volatile int *)NULL;
}

// TfLiteDelegate starts with its data and its Prepare. The rest may be zero.
static void *delegate[16] = {NULL, prepare};

__declspec(dllexport) void *tflite_plugin_create_delegate(void) { return delegate; }

__declspec(dllexport) void tflite_plugin_destroy_delegate(void) {}
