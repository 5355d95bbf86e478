// Runs each model in a loop under the sampler, in a process of its own. A name that starts with + has XNNPACK on.
#include <fcntl.h>
#include <sys/wait.h>

#include "app.h"
#include "tensorflow/lite/c/c_api.h"

void start_sampling(void), print_samples(const char *label);
bool is_sampling(void);
TfLiteOpaqueDelegate *TfLiteXNNPackDelegateCreate(const void *options);

static void sample(const char *name) {
  int file = open(name + (*name == '+'), O_RDONLY);
  size_t size = lseek(file, 0, SEEK_END);
  TfLiteModel *model = TfLiteModelCreate(mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0), size);
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 1);
  if (*name == '+') TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(NULL));
  TfLiteInterpreter *interpreter = model ? TfLiteInterpreterCreate(model, options) : NULL;
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) || TfLiteInterpreterInvoke(interpreter)) return;
  for (start_sampling(); is_sampling();) TfLiteInterpreterInvoke(interpreter);
  print_samples(name);
}

int main(int count, char **names) {
  for (int index = 1; index < count; index++) {
    if (fork() == 0) {
      sample(names[index]);
      _exit(0);
    }
    wait(NULL);
  }
}
