/*
 * The ./server of the manual. It needs no network: it serves a few requests of its own, and ends.
 *
 *	gcc -g -o server examples/server.c
 *
 * It leaks the requests that it cannot parse, and `./server crash` adds one that kills it.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum method { GET, POST };
enum access { READ = 1, WRITE = 2, ADMIN = 4 };

struct conn {
	int fd, port;
};

struct request {
	int id;
	enum method method;
	char url[32];
	struct conn *peer;
};

struct page {
	const char *url, *file;
	enum access access;
};

static const struct page pages[] = { { "/", "/dev/zero", READ },
	                             { "/admin/log", "/no/such/log", READ | ADMIN },
	                             { "/report", "/dev/zero", READ | WRITE },
	                             { "/evil", NULL, READ } };
struct {
	int port;
	bool is_verbose;
} config;
long served;

int parse(const char *text, int len, struct request *req)
{
	const char *blank = memchr(text, ' ', len);
	if (!blank)
		return -1;
	len -= blank + 1 - text;
	if (len >= (int)sizeof(req->url))
		return -2;
	req->method = text[0] == 'P' ? POST : GET;
	memcpy(req->url, blank + 1, len);
	return 0;
}

const struct page *lookup(const char *key)
{
	for (size_t i = 0; i < sizeof(pages) / sizeof(*pages); i++)
		if (strcmp(pages[i].url, key) == 0)
			return &pages[i];
	return NULL;
}

void get_size(const struct page *page, long *out)
{
	*out = 4 * strlen(page->url);
}

double scale(long size, double factor)
{
	return size * factor;
}

int send_page(const struct page *page)
{
	char buffer[128];
	long size;
	int fd = page->file[0] ? open(page->file, O_RDONLY) : -1;
	if (fd < 0)
		return 500;
	get_size(page, &size);
	if (page->access & WRITE)
		usleep(20000);
	int status = read(fd, buffer, scale(size, 1.5)) < 0 ? 500 : 200;
	close(fd);
	return status;
}

int handle(const struct request *req)
{
	const struct page *page = lookup(req->url);
	served++;
	return page ? send_page(page) : 404;
}

void finish(struct request *req, int status)
{
	config.is_verbose = status >= 500;
	free(req);
}

void on_read(void *data, int id, const char *line)
{
	struct request *req = malloc(sizeof(*req));
	*req = (struct request){ .id = id, .peer = data };
	if (parse(line, strlen(line), req) == 0)
		finish(req, handle(req));
}

void load_config(int port)
{
	config.port = port;
}

int main(int argc, char **argv)
{
	static const char *const lines[] = {
		"GET /", "GET /admin/log", "nonsense", "POST /report", "GET /", "GET /old"
	};
	struct conn conn = { .fd = 7, .port = 40000 };
	load_config(8080);
	for (int i = 0; i < 6; i++)
		on_read(&conn, i + 1, lines[i]);
	if (argc > 1 && strcmp(argv[1], "crash") == 0)
		on_read(&conn, 7, "GET /evil");
	load_config(0);
	return 0;
}
