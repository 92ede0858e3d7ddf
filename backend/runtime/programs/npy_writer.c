#include "npy_writer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The magic string, the version and the header's length come before the dictionary. */
enum { NPY_START_BYTES = 10, NPY_ALIGNMENT = 64 };

enum step { WRITE_DRAFT, RENAME_DRAFT, REMOVE_DRAFT };

bool make_folders(const char *folder) {
  char path[strlen(folder) + 1];
  strcpy(path, folder);
  for (size_t i = 1; i < sizeof path; i++) {
    if (path[i] != '/')
      continue;
    path[i] = 0;
    mkdir(path, 0777); /* A failure shows below. */
    path[i] = '/';
  }
  if (!mkdir(path, 0777) || errno == EEXIST)
    return true;
  fprintf(stderr, "error: cannot create %s: %s\n", folder, strerror(errno));
  return false;
}

static bool write_npy(const char *path, const struct npy_file *file) {
  FILE *out = fopen(path, "wbx");
  if (!out)
    return false;
  int blocks = (NPY_START_BYTES + strlen(file->dictionary)) / NPY_ALIGNMENT + 1;
  int length = blocks * NPY_ALIGNMENT - NPY_START_BYTES;
  fprintf(out, "\x93NUMPY%c%c%c%c", 1, 0, length % 256, length / 256);
  fprintf(out, "%-*s\n", length - 1, file->dictionary);
  if (file->bytes)
    fwrite(file->data, 1, file->bytes, out);
  bool failed = ferror(out);
  return !fclose(out) && !failed;
}

/* Else its rename would fail after others have been done. */
static bool can_be_replaced(const char *path) {
  struct stat status;
  bool is_folder = !lstat(path, &status) && S_ISDIR(status.st_mode);
  errno = EISDIR;
  return !is_folder;
}

static bool take_step(enum step step, const char *folder, const struct npy_file *file) {
  size_t room = strlen(folder) + strlen(file->name) + sizeof "/..npy.partial";
  char path[room], draft[room];
  sprintf(path, "%s/%s.npy", folder, file->name);
  sprintf(draft, "%s/.%s.npy.partial", folder, file->name);
  bool done = true;
  if (step == RENAME_DRAFT)
    done = !rename(draft, path);
  else
    unlink(draft); /* A run that was killed may have left one. */
  if (step == WRITE_DRAFT)
    done = can_be_replaced(path) && write_npy(draft, file);
  if (!done)
    fprintf(stderr, "error: cannot write %s: %s\n", path, strerror(errno));
  return done;
}

bool save_npy_files(const char *folder, const struct npy_file *files, int count) {
  bool saved = true;
  for (int i = 0; saved && i < count; i++)
    saved = take_step(WRITE_DRAFT, folder, &files[i]);
  for (int i = 0; saved && i < count; i++)
    saved = take_step(RENAME_DRAFT, folder, &files[i]);
  for (int i = 0; !saved && i < count; i++)
    take_step(REMOVE_DRAFT, folder, &files[i]);
  return saved;
}
