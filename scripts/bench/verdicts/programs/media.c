// An app whose mistakes are all with other libraries. With WITH_A_MODEL it also uses TFLite, and does so correctly.
#include <pthread.h>

#include "app.h"

#ifndef __aarch64__
#include <png.h>
#include <zlib.h>
#endif

#ifdef WITH_A_MODEL
#include "tensorflow/lite/c/c_api.h"

static void *preview_loop(void *interpreter) {
  while (TfLiteInterpreterInvoke(interpreter) == kTfLiteOk) continue;
  return NULL;
}

static void start_preview(void) {
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(TfLiteModelCreateFromFile("model.bin"), NULL);
  require(interpreter && TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk, "start the preview");
  require(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk, "run the model");
  pthread_t worker;
  if (setting("running", 0)) pthread_create(&worker, NULL, preview_loop, interpreter);
  usleep(100000);
}
#else
static void start_preview(void) {}
#endif

static void queue_samples(size_t size) {
  void *samples = new_frame(mistake("samples-short") ? size / 2 : size), *queue = new_frame(size);
  if (mistake("samples-released")) release_frame(samples, size);
  if (mistake("queue-released")) release_frame(queue, size);
  memcpy(mistake("queue-null") ? NULL : queue, samples, size);
}

static void play_recording(size_t size) {
  FILE *file = tmpfile();
  require(ftruncate(fileno(file), size) == 0, "make a recording");
  void *recording = mmap(NULL, size, PROT_READ, MAP_SHARED, fileno(file), 0);
  if (mistake("recording-rewritten")) require(ftruncate(fileno(file), 0) == 0, "rewrite the recording");
  memcpy(new_frame(size), recording, size);
}

static void show_title(void) {
  char *title = strdup("Recording 1");
  if (mistake("title-freed-twice")) free(title);
  free(title);
}

#ifndef __aarch64__
static void upload_frame(size_t size) {
  uLongf packed_size = compressBound(size);
  Bytef *frame = new_frame(size), *packed = new_frame(packed_size);
  if (mistake("zlib-input-released")) release_frame(frame, size);
  require(compress(packed, &packed_size, frame, size) == Z_OK, "compress");
  uLongf unpacked_size = size;
  Bytef *unpacked = new_frame(mistake("zlib-output-short") ? size / 4 : size);
  require(uncompress(unpacked, &unpacked_size, packed, packed_size) == Z_OK, "uncompress");
}

static void save_thumbnail(void) {
  png_image image = {.version = PNG_IMAGE_VERSION, .width = 224, .height = 224, .format = PNG_FORMAT_RGBA};
  size_t size = PNG_IMAGE_SIZE(image);
  void *pixels = new_frame(mistake("png-pixels-short") ? size / 4 * 3 : size);
  if (mistake("png-pixels-released")) release_frame(pixels, size);
  require(png_image_write_to_file(&image, "thumbnail.png", 0, pixels, 0, NULL), "save the thumbnail");
}
#endif

int main(void) {
  size_t size = setting("bytes", 65536);
  start_preview();
  queue_samples(size);
  play_recording(size);
  show_title();
#ifndef __aarch64__
  upload_frame(size);
  save_thumbnail();
#endif
  _exit(0);
}
