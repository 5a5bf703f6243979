/* folder.h: lists the served folder, and adds dropped files to it. Links are never followed. */
#pragma once
#include <limits.h>

#include "web/server.h"

/* Sets `files` to [{name, bytes, kind}], where the kind is "data", "dataset" or "path", and
 * `partial` to whether the folder was too large to list in full. */
tenon_status folder_list(const Server *server, tenon_connection *connection, json_t *reply,
                         tenon_error *error);

/* A file on its way in, under a hidden name. Zeroed, it is not open. */
typedef struct {
    bool open;
    int descriptor;
    char hidden_name[48];
} Upload;

tenon_status upload_open(const Server *server, Upload *upload, tenon_error *error);
tenon_status upload_write(Upload *upload, const char *bytes, size_t length, tenon_error *error);
/* Never replaces a file: if `name` is taken it gets a number. Sets `name` in `reply`. */
tenon_status upload_commit(const Server *server, Upload *upload, const char *name, json_t *reply,
                           tenon_error *error);
/* Removes what has not been committed. */
void upload_close(const Server *server, Upload *upload);
