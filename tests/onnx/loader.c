/* onnx_loader LIBRARY SYMBOL API_VERSION MODEL: runs SqueezeNet twice, as a binding for another
 * language does. SYMBOL of LIBRARY gives the runtime's OrtApiBase. */
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(const OrtStatus* status) {
  if (status != NULL) exit(1);
}

int main(int argc, char** argv) {
  void* library = argc == 5 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (library == NULL) return 2;
  const OrtApiBase* (*get_base)(void) = (const OrtApiBase* (*)(void))dlsym(library, argv[2]);
  if (dlerror() != NULL) return 3;
  const OrtApi* api = get_base()->GetApi((uint32_t)atoi(argv[3]));
  if (api == NULL) return 4;

  static float pixels[3 * 224 * 224];
  const int64_t shape[] = {1, 3, 224, 224};
  const char* input_name = "data_0";
  const char* output_name = "softmaxout_1";
  OrtEnv* environment = NULL;
  OrtSessionOptions* options = NULL;
  OrtSession* session = NULL;
  OrtMemoryInfo* memory = NULL;
  OrtValue* input = NULL;
  OrtValue* output = NULL;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "loader", &environment));
  check(api->CreateSessionOptions(&options));
  check(api->CreateSession(environment, argv[4], options, &session));
  check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  check(api->CreateTensorWithDataAsOrtValue(memory, pixels, sizeof pixels, shape, 4,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  for (int i = 0; i < 2; ++i) {
    check(api->Run(session, NULL, &input_name, (const OrtValue* const*)&input, 1, &output_name, 1,
                   &output));
  }
  api->ReleaseValue(output);
  api->ReleaseValue(input);
  api->ReleaseMemoryInfo(memory);
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(environment);
  return dlclose(library);
}
