// Preloaded into a test's process, to watch it from outside.
//
// SPY_GL names a file for a line on each GL call that moves or orders data.
// SPY_SLOW names a folder. Each read of a file in it takes 200 ms, and its thread is noted in SPY_READS.
// SPY_OBJECTS names a folder. In it, a file named for the process holds the counts of live GL objects, as 32-bit words.
// SPY_LOSS names a file. Once it exists, the contexts that were made before act as GL says that lost ones do. If it
// holds one byte, later ones do too. If it holds more, all hang.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *thread_name(void) {
    static __thread char name[17];
    prctl(PR_GET_NAME, name);
    return name;
}

static int open_log(const char *variable) { return open(getenv(variable), O_WRONLY | O_CREAT | O_APPEND, 0644); }

static void delay_if_slow(int descriptor) {
    const char *folder = getenv("SPY_SLOW");
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (folder && readlink(link, path, sizeof path - 1) > 0 && !strncmp(path, folder, strlen(folder))) {
        int log = open_log("SPY_READS");
        dprintf(log, "%s\n", thread_name());
        close(log);
        usleep(200000);
    }
}

ssize_t read(int descriptor, void *into, size_t bytes) {
    delay_if_slow(descriptor);
    return ((ssize_t(*)(int, void *, size_t))dlsym(RTLD_NEXT, "read"))(descriptor, into, bytes);
}

ssize_t pread64(int descriptor, void *into, size_t bytes, off64_t at) {
    delay_if_slow(descriptor);
    return ((ssize_t(*)(int, void *, size_t, off64_t))dlsym(RTLD_NEXT, "pread64"))(descriptor, into, bytes, at);
}

// All of these take only integers and pointers, so one signature passes any of them on.
#define WATCHED(EACH) \
    EACH(glFenceSync) EACH(glFlush) EACH(glClientWaitSync) EACH(glBindTexture) EACH(glTexSubImage2D) \
    EACH(glTexSubImage3D) EACH(glGenerateMipmap) EACH(glBindBuffer) EACH(glMapBufferRange) \
    EACH(glCopyBufferSubData) EACH(glBufferSubData) EACH(glReadPixels) EACH(glBindFramebuffer) \
    EACH(glFramebufferTexture2D) EACH(glBlitFramebuffer) EACH(glDrawArrays) EACH(glDrawElementsInstanced) \
    EACH(glMultiDrawElementsIndirect)

static int gl_log = -1;

#define WRAP(NAME) \
    static long (*real_##NAME)(long, long, long, long, long, long, long, long, long, long, long); \
    static long spy_##NAME(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k) { \
        long result = real_##NAME(a, b, c, d, e, f, g, h, i, j, k); \
        dprintf(gl_log, "%s|" #NAME "|%u|%u|%u|%u|%u\n", thread_name(), (unsigned)a, (unsigned)b, (unsigned)c, \
                (unsigned)d, (unsigned)result); \
        return result; \
    }
WATCHED(WRAP)

static int *live_objects;

#define KINDS(EACH) \
    EACH(Buffers, 0) EACH(Textures, 1) EACH(Framebuffers, 2) EACH(Renderbuffers, 3) EACH(VertexArrays, 4) EACH(Samplers, 5)
#define SINGLES(EACH) \
    EACH(glCreateProgram, glDeleteProgram, 6) EACH(glCreateShader, glDeleteShader, 7) EACH(glFenceSync, glDeleteSync, 8)

#define COUNT(NAME, KIND, CHANGE) \
    static long (*uncounted_##NAME)(long, long); \
    static long count_##NAME(long a, long b) { \
        __atomic_add_fetch(&live_objects[KIND], CHANGE, __ATOMIC_RELAXED); \
        return uncounted_##NAME(a, b); \
    }
#define COUNT_MANY(NAME, KIND) COUNT(glGen##NAME, KIND, (int)a) COUNT(glDelete##NAME, KIND, -(int)a)
#define COUNT_ONE(MAKE, DELETE, KIND) COUNT(MAKE, KIND, 1) COUNT(DELETE, KIND, -1)
KINDS(COUNT_MANY)
SINGLES(COUNT_ONE)

static int *map_counts(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", getenv("SPY_OBJECTS"), getpid());
    int file = open(path, O_RDWR | O_CREAT, 0644), bytes = 9 * sizeof(int);
    int *counts = ftruncate(file, bytes) ? NULL : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return counts;
}

#define EGL(NAME) dlsym(real_dlopen("libEGL.so.1", RTLD_NOW), #NAME)

static void *real_dlopen(const char *file, int mode) {
    return ((void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen"))(file, mode);
}

static void *later_contexts[256];
static int later_count;

static int is_later(void *context) {
    for (int at = 0; at < later_count; ++at) {
        if (later_contexts[at] == context) return 1;
    }
    return 0;
}

// One that shares with a lost context is lost too.
void *eglCreateContext(void *display, void *config, void *shares, const int *attributes) {
    void *context = ((void *(*)(void *, void *, void *, const int *))EGL(eglCreateContext))(display, config, shares, attributes);
    if (getenv("SPY_LOSS") && !access(getenv("SPY_LOSS"), F_OK) && (!shares || is_later(shares))) {
        later_contexts[__atomic_fetch_add(&later_count, 1, __ATOMIC_SEQ_CST) % 256] = context;
    }
    return context;
}

static int is_lost(void) {
    struct stat facts;
    if (stat(getenv("SPY_LOSS"), &facts)) return 0;
    while (facts.st_size > 1) pause();
    return facts.st_size || !is_later(((void *(*)(void))EGL(eglGetCurrentContext))());
}

// With the answers of a lost context: an unknown reset, the error that says so, a passed fence, and nothing.
#define LOSABLE(EACH) \
    EACH(glGetGraphicsResetStatusARB, 0x8255) EACH(glGetGraphicsResetStatusEXT, 0x8255) EACH(glGetError, 0x0507) \
    EACH(glClientWaitSync, 0x911a) EACH(glFenceSync, 0) EACH(glMapBufferRange, 0)
#define LOSE(NAME, ANSWER) \
    static long (*sound_##NAME)(long, long, long, long); \
    static long lost_##NAME(long a, long b, long c, long d) { return is_lost() ? ANSWER : sound_##NAME(a, b, c, d); }
LOSABLE(LOSE)

void *eglGetProcAddress(const char *name) {
    void *address = ((void *(*)(const char *))EGL(eglGetProcAddress))(name);
#define OFFER(NAME) \
    if (gl_log >= 0 && !strcmp(name, #NAME)) return real_##NAME = address, spy_##NAME;
    WATCHED(OFFER)
#define OFFER_COUNT(NAME) \
    if (live_objects && !strcmp(name, #NAME)) return uncounted_##NAME = address, count_##NAME;
#define OFFER_MANY(NAME, KIND) OFFER_COUNT(glGen##NAME) OFFER_COUNT(glDelete##NAME)
#define OFFER_ONE(MAKE, DELETE, KIND) OFFER_COUNT(MAKE) OFFER_COUNT(DELETE)
    KINDS(OFFER_MANY)
    SINGLES(OFFER_ONE)
#define OFFER_LOSS(NAME, ANSWER) \
    if (getenv("SPY_LOSS") && !strcmp(name, #NAME)) return sound_##NAME = address, lost_##NAME;
    LOSABLE(OFFER_LOSS)
    return address;
}

// This library links to EGL, so whoever opens EGL and gets this finds all the rest of it too.
void *dlopen(const char *file, int mode) {
    Dl_info own;
    int watches_gl = getenv("SPY_GL") || getenv("SPY_OBJECTS") || getenv("SPY_LOSS");
    if (file && !strcmp(file, "libEGL.so.1") && watches_gl && dladdr(&gl_log, &own)) {
        if (getenv("SPY_GL")) gl_log = open_log("SPY_GL");
        if (getenv("SPY_OBJECTS") && !live_objects) live_objects = map_counts();
        file = own.dli_fname;
    }
    return real_dlopen(file, mode);
}
