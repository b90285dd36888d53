/*
 * Files that are written to while probectl has them open. Their mappings then show the new bytes, or none, so
 * nothing more may be read from them. A file that is replaced by rename has not changed: we still have the old one.
 */
#pragma once

#include "image/image.h"

/* Remembers how the file is now. The descriptor must stay open as long as the image. */
void image_watch_file(struct image *image, int fd, const char *path);
/* Has the code there compared too, when the file's time changes. */
void image_watch_code(struct image *image, uint64_t address);
/* The path of the first of its files, debug files included, that has changed; or NULL. Once set, it stays. */
const char *image_changed_file(struct image *image);
/* For an image that was opened only after a process mapped it, at this realtime_ns: it may be too late. */
void image_check_written_since(struct image *image, uint64_t time);
/* Whether the program or library itself has. */
bool image_is_overwritten(struct image *image);
/* How often it was touched, or written with what it had. In between it may have had other contents. */
unsigned image_touches(const struct image *image);
/* Whether its owner, mode or links have changed, which in an overlay copies it to the upper layer. */
bool image_metadata_has_changed(const struct image *image);
bool image_is_in_overlay(const struct image *image);
struct error *image_set_check_unchanged(const struct image_set *set);
/* For a file that a library opened and closed by itself: puts a copy in the place of its mapping. */
void elf_detach_from_file(Elf *elf);
