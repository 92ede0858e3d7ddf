/* /v1/embeddings */
#include "embedding/embedder.h"
#include "programs/io/messages.h"
#include "serve.h"

#include <stdlib.h>

extern const triton_riscv_embedder *const this_embedder;

enum { MOST_TEXTS = 2048 };

static triton_riscv_model *model;

struct batch {
  struct request *request;
  const char *texts[MOST_TEXTS];
  size_t count, tokens;
  float *values;
};

/* Tokens are not taken, as they could be special ones. */
static void read_texts(struct batch *batch, yyjson_val *input) {
  batch->count = yyjson_is_arr(input) ? yyjson_arr_size(input) : 1;
  bool is_valid = batch->count && batch->count <= MOST_TEXTS;
  for (size_t i = 0; is_valid && i < batch->count; i++) {
    batch->texts[i] = text_of(yyjson_is_arr(input) ? yyjson_arr_get(input, i) : input);
    is_valid = batch->texts[i];
  }
  if (!is_valid)
    fail(batch->request, BAD_REQUEST, "input",
         "input must be a text or a list of 1 to %d texts, with no zero character", MOST_TEXTS);
}

static void embed(void *context) {
  struct batch *batch = context;
  for (size_t i = 0; i < batch->count && !batch->request->has_left; i++) {
    size_t tokens;
    float *values = batch->values + i * this_embedder->width;
    triton_riscv_task_status status =
        triton_riscv_embed(model, this_embedder, batch->texts[i], true, values, &tokens);
    if (status) {
      fail(batch->request, status == TRITON_RISCV_TASK_BAD_INPUT ? BAD_REQUEST : INTERNAL_ERROR,
           "input", "text %zu: %s", i + 1, triton_riscv_model_error());
      return;
    }
    batch->tokens += size_min((int64_t)tokens, this_embedder->most_tokens);
  }
}

static yyjson_mut_val *as_base64(yyjson_mut_doc *document, const float *values) {
  size_t bytes = this_embedder->width * sizeof *values;
  char text[bytes * 4 / 3 + 8];
  size_t room = sizeof text;
  mg_base64_encode((const unsigned char *)values, bytes, text, &room);
  return yyjson_mut_strcpy(document, text);
}

static struct json reply(const struct batch *batch, bool in_base64) {
  struct json json = new_json();
  yyjson_mut_doc *document = json.document;
  yyjson_mut_obj_add_str(document, json.root, "object", "list");
  yyjson_mut_obj_add_str(document, json.root, "model", this_embedder->name);
  yyjson_mut_val *list = yyjson_mut_obj_add_arr(document, json.root, "data");
  for (size_t i = 0; i < batch->count; i++) {
    const float *values = batch->values + i * this_embedder->width;
    yyjson_mut_val *each = yyjson_mut_arr_add_obj(document, list);
    yyjson_mut_obj_add_str(document, each, "object", "embedding");
    yyjson_mut_obj_add_uint(document, each, "index", i);
    yyjson_mut_obj_add_val(document, each, "embedding",
                           in_base64
                               ? as_base64(document, values)
                               : yyjson_mut_arr_with_float(document, values, this_embedder->width));
  }
  yyjson_mut_val *usage = yyjson_mut_obj_add_obj(document, json.root, "usage");
  yyjson_mut_obj_add_uint(document, usage, "prompt_tokens", batch->tokens);
  yyjson_mut_obj_add_uint(document, usage, "total_tokens", batch->tokens);
  return json;
}

static void post_embeddings(struct request *request) {
  yyjson_doc *document = read_json(request);
  if (!document)
    return;
  yyjson_val *body = yyjson_doc_get_root(document);
  struct batch batch = {.request = request};
  read_texts(&batch, parameter(body, "input"));
  integer_in(request, body, "dimensions", this_embedder->width, this_embedder->width, 0);
  yyjson_val *format = parameter(body, "encoding_format");
  bool in_base64 = yyjson_equals_str(format, "base64");
  if (format && !in_base64 && !yyjson_equals_str(format, "float"))
    fail(request, BAD_REQUEST, "encoding_format", "encoding_format must be float or base64");
  if (!request->fault.status) {
    batch.values = calloc(batch.count * this_embedder->width, sizeof *batch.values);
    if (!batch.values)
      fail(request, INTERNAL_ERROR, NULL, "out of memory");
    else if (run_in_turn(request, embed, &batch) && !request->fault.status)
      send_json(request, reply(&batch, in_base64));
  }
  free(batch.values);
  yyjson_doc_free(document);
}

static const char *embedder_name(void) { return this_embedder->name; }
static void open_embedder(struct common_options options) { model = open_model(options); }

const struct service service = {
    .name = embedder_name, .open = open_embedder, .routes = {{"/v1/embeddings", post_embeddings}}};
