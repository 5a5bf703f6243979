/* The program behind `tenon serve`. */
#include <errno.h>
#include <getopt.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

#include "front/exit.h"
#include "wire/password.h"
#include "wire/server.h"

static const char HELP[] =
    "tenon serve lets PostgreSQL's clients use a database, as the user \"" SERVER_USER "\".\n"
    "\n"
    "Usage: tenon serve --db FILE [OPTIONS]\n"
    "\n"
    "  --db FILE              the database, which is made if it is not there\n"
    "  --port N               5432 by default; 0 takes any free port\n"
    "  --dir DIR              let SQL read and write the files beneath DIR; by default, none\n"
    "  --password-file FILE   unless TENON_PASSWORD is set; by default the database's name with\n"
    "                         .password added, made with a random password if it is not there\n"
    "  --listen ADDRESS       127.0.0.1 by default; any but a loopback address needs TLS\n"
    "  --tls-cert FILE, --tls-key FILE   take only connections with TLS\n"
    "  --max-connections N    100 by default\n"
    "  --max-message BYTES    the longest statement, set of parameters or row; 64 MiB by default\n"
    "  --login-timeout S      seconds for a client to log in; 10 by default\n"
    "  --memory SIZE, --threads N, --temp-dir DIR, --set SETTING=VALUE   as for tenon itself\n"
    "\n"
    "SIGINT or SIGTERM rolls back open transactions and stops the server.\n";

typedef struct {
    const char *database, *folder, *password_file, *address, *port, *certificate, *key;
    Setting *settings;
    ServerOptions server;
} Options;

static void add_setting(Options *options, const char *name, const char *value) {
    options->settings[options->server.setting_count++] = (Setting){name, value};
}

static void add_assignment(Options *options, char *pair) {
    char *sign = strchr(pair, '=');
    if (!sign) exit_wrong_call("--set takes NAME=VALUE, not \"%s\"", pair);
    *sign = '\0';
    add_setting(options, pair, sign + 1);
}

enum {
    DATABASE = 256,
    PORT,
    FOLDER,
    PASSWORD_FILE,
    LISTEN,
    CERTIFICATE,
    KEY,
    MAX_CONNECTIONS,
    MAX_MESSAGE,
    LOGIN_TIMEOUT,
    MEMORY,
    THREADS,
    TEMP_DIR,
    SET,
};

static const struct option LONG_OPTIONS[] = {
    {"db", required_argument, NULL, DATABASE},
    {"port", required_argument, NULL, PORT},
    {"dir", required_argument, NULL, FOLDER},
    {"password-file", required_argument, NULL, PASSWORD_FILE},
    {"listen", required_argument, NULL, LISTEN},
    {"tls-cert", required_argument, NULL, CERTIFICATE},
    {"tls-key", required_argument, NULL, KEY},
    {"max-connections", required_argument, NULL, MAX_CONNECTIONS},
    {"max-message", required_argument, NULL, MAX_MESSAGE},
    {"login-timeout", required_argument, NULL, LOGIN_TIMEOUT},
    {"memory", required_argument, NULL, MEMORY},
    {"threads", required_argument, NULL, THREADS},
    {"temp-dir", required_argument, NULL, TEMP_DIR},
    {"set", required_argument, NULL, SET},
    {"help", no_argument, NULL, 'h'},
    {0}};

static void take_option(Options *options, int option, const char *word) {
    ServerOptions *server = &options->server;
    switch (option) {
    case DATABASE: options->database = optarg; break;
    case PORT:
        option_integer("--port", optarg, 0, UINT16_MAX);
        options->port = optarg;
        break;
    case FOLDER: options->folder = optarg; break;
    case PASSWORD_FILE: options->password_file = optarg; break;
    case LISTEN: options->address = optarg; break;
    case CERTIFICATE: options->certificate = optarg; break;
    case KEY: options->key = optarg; break;
    case MAX_CONNECTIONS:
        server->max_connections = option_integer("--max-connections", optarg, 1, 10000);
        break;
    case MAX_MESSAGE:
        server->max_message_bytes = (size_t)option_integer("--max-message", optarg, 1024, 1 << 30);
        break;
    case LOGIN_TIMEOUT: server->login_timeout_s = option_seconds("--login-timeout", optarg); break;
    case MEMORY: add_setting(options, "memory_limit", optarg); break;
    case THREADS: add_setting(options, "threads", optarg); break;
    case TEMP_DIR: add_setting(options, "temp_dir", optarg); break;
    case SET: add_assignment(options, optarg); break;
    case 'h': fputs(HELP, stdout); exit_printed();
    default: exit_wrong_option(option, word);
    }
}

static void parse_options(int argc, char **argv, Options *out) {
    *out = (Options){
        .address = "127.0.0.1",
        .port = "5432",
        .settings = calloc((size_t)argc, sizeof(Setting)),
        .server = {.max_connections = 100, .max_message_bytes = 64 << 20, .login_timeout_s = 10}};
    if (!(out->server.settings = out->settings)) exit_failed("out of memory");
    for (int option; (option = getopt_long(argc, argv, ":h", LONG_OPTIONS, NULL)) != -1;)
        take_option(out, option, argv[optind - 1]);
    if (optind < argc) exit_wrong_call("unexpected argument \"%s\"", argv[optind]);
    if (!out->database) exit_wrong_call("name the database with --db FILE");
    if (!out->certificate != !out->key) exit_wrong_call("--tls-cert and --tls-key go together");
}

static bool is_loopback(const struct addrinfo *address) {
    const void *bytes = address->ai_addr;
    if (address->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)bytes)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)bytes)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static struct addrinfo *choose_address(const Options *options) {
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *address;
    const char *host = strcmp(options->address, "localhost") == 0 ? "127.0.0.1" : options->address;
    if (getaddrinfo(host, options->port, &wanted, &address) != 0)
        exit_wrong_call("--listen takes an IPv4 or IPv6 address, not \"%s\"", host);
    if (!is_loopback(address) && !options->certificate)
        exit_wrong_call("listening on %s needs TLS: give --tls-cert and --tls-key", host);
    return address;
}

/* Writes the port that it got to `port`. */
static int listen_on(const Options *options, struct addrinfo *address, char port[NI_MAXSERV]) {
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, address->ai_addr, address->ai_addrlen) || listen(listener, SOMAXCONN) ||
        getsockname(listener, address->ai_addr, &address->ai_addrlen) ||
        getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, port, NI_MAXSERV,
                    NI_NUMERICSERV))
        exit_failed("cannot listen on %s port %s: %s", options->address, options->port,
                    strerror(errno));
    return listener;
}

static void require(tenon_status status, const tenon_error *error) {
    if (status != TENON_OK)
        exit_failed("%s%s%s", error->message, *error->hint ? "\nhint: " : "", error->hint);
}

/* Tries every setting now, and keeps for each connection only those that are not the database's:
 * setting a memory limit again could fail once memory is in use. */
static void apply_settings(Options *options) {
    ServerOptions *server = &options->server;
    tenon_connection *connection;
    tenon_error error;
    if (server_connect(server, &connection, &error) != TENON_OK)
        exit_wrong_call("%s", error.message);
    tenon_disconnect(connection);
    int kept = 0;
    for (int i = 0; i < server->setting_count; i++) {
        const char *name = options->settings[i].name;
        if (strcasecmp(name, "memory_limit") != 0 && strcasecmp(name, "temp_limit") != 0)
            options->settings[kept++] = options->settings[i];
    }
    server->setting_count = kept;
}

static sigset_t prepare_process(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    return stops;
}

int main(int argc, char **argv) {
    Options options;
    ServerOptions *server = &options.server;
    tenon_error error;
    parse_options(argc, argv, &options);
    struct addrinfo *address = choose_address(&options);
    sigset_t stops = prepare_process();

    Tls *tls = NULL;
    if (options.key) require(tls_create(options.certificate, options.key, &tls, &error), &error);
    require(tenon_open_file(options.database, &server->database, &error), &error);
    char *default_file, port[NI_MAXSERV];
    if (asprintf(&default_file, "%s.password", options.database) < 0) exit_failed("out of memory");
    const char *password_file = options.password_file ? options.password_file : default_file;
    ScramSecret secret;
    bool uses_file = password_load(password_file, &secret);
    server->rules = (LoginRules){&secret, tls};
    const char *hidden[] = {password_file, default_file, options.key, options.certificate};
    require(tenon_confine(server->database, options.folder, hidden, tls ? 4 : 2, &error), &error);
    apply_settings(&options);

    int listener = listen_on(&options, address, port);
    fprintf(stderr,
            "listening on %s port %s%s, for the user " SERVER_USER " with the password in %s\n",
            options.address, port, tls ? " with TLS" : "",
            uses_file ? password_file : "TENON_PASSWORD");
    require(server_run(server, listener, &stops, &error), &error);

    close(listener);
    tenon_close(server->database);
    tls_destroy(tls);
    freeaddrinfo(address);
    free(default_file);
    free(options.settings);
    return EXIT_DONE;
}
