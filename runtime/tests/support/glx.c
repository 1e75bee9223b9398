// A libGL.so.1 that stands in for NVIDIA's, with a sync card, over Mesa's GLX. It follows GLX_NV_swap_group and
// GLX_SGI_video_sync. Its monitors run at 50 Hz, whatever X says, and a swap blocks until it has happened.
//
// GLX_LOG names a file for a line on each event. GLX_GROUPS is how many groups and barriers the card has.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PERIOD_NS = 20000000, MOST_MEMBERS = 16, VENDOR = 1 };

#define MESA(NAME) ((__typeof__(&NAME))dlsym(dlopen("libGLX.so.0", RTLD_NOW), #NAME))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t swapped = PTHREAD_COND_INITIALIZER;
static unsigned long members[MOST_MEMBERS];
static int member_count, ready_count, swap_count;

static void note(const char *event, int number) {
    FILE *log = fopen(getenv("GLX_LOG"), "a");
    fprintf(log, "%s %d\n", event, number);
    fclose(log);
}

static long wait_for_retrace(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long count = (time.tv_sec * 1000000000 + time.tv_nsec) / PERIOD_NS + 1;
    time = (struct timespec){count * PERIOD_NS / 1000000000, count * PERIOD_NS % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    return count;
}

const char *glXQueryServerString(void *display, int screen, int name) {
    return name == VENDOR ? "NVIDIA Corporation" : MESA(glXQueryServerString)(display, screen, name);
}

const char *glXQueryExtensionsString(void *display, int screen) {
    char *all;
    const char *mesa = MESA(glXQueryExtensionsString)(display, screen);
    return asprintf(&all, "%s GLX_NV_swap_group GLX_SGI_video_sync", mesa) < 0 ? NULL : all;
}

static int query_most(void *display, int screen, unsigned *groups, unsigned *barriers) {
    *groups = *barriers = atoi(getenv("GLX_GROUPS"));
    return 1;
}

static int place_of(unsigned long drawable) {
    int at = 0;
    while (at < member_count && members[at] != drawable) ++at;
    return at;
}

// With the lock held.
static void swap_if_all_are_ready(void) {
    if (ready_count == 0 || ready_count < member_count) return;
    note("swapped together", ready_count);
    ready_count = 0;
    ++swap_count;
    pthread_cond_broadcast(&swapped);
}

static int join(void *display, unsigned long drawable, unsigned group) {
    note("joined", group);
    if (group > atoi(getenv("GLX_GROUPS"))) return 0;
    pthread_mutex_lock(&lock);
    int at = place_of(drawable);
    if (at < member_count) members[at] = members[--member_count];
    if (group) members[member_count++] = drawable;
    swap_if_all_are_ready();
    pthread_mutex_unlock(&lock);
    return 1;
}

static int bind_barrier(void *display, unsigned group, unsigned barrier) {
    note("bound", barrier);
    return group == 1 && barrier <= atoi(getenv("GLX_GROUPS"));
}

static int wait_video_sync(int divisor, int remainder, unsigned *count) {
    do *count = wait_for_retrace();
    while (*count % divisor != remainder);
    return 0;
}

void glXSwapBuffers(void *display, unsigned long drawable) {
    pthread_mutex_lock(&lock);
    if (place_of(drawable) < member_count) {
        int before = swap_count;
        ++ready_count;
        swap_if_all_are_ready();
        while (swap_count == before) pthread_cond_wait(&swapped, &lock);
    }
    pthread_mutex_unlock(&lock);
    wait_for_retrace();
    MESA(glXSwapBuffers)(display, drawable);
}

void *glXGetProcAddressARB(const char *name) {
#define OFFER(NAME, OWN) if (!strcmp(name, #NAME)) return OWN;
    OFFER(glXQueryServerString, glXQueryServerString)
    OFFER(glXQueryExtensionsString, glXQueryExtensionsString)
    OFFER(glXSwapBuffers, glXSwapBuffers)
    OFFER(glXQueryMaxSwapGroupsNV, query_most)
    OFFER(glXJoinSwapGroupNV, join)
    OFFER(glXBindSwapBarrierNV, bind_barrier)
    OFFER(glXWaitVideoSyncSGI, wait_video_sync)
    return MESA(glXGetProcAddressARB)(name);
}

void *glXGetProcAddress(const char *name) { return glXGetProcAddressARB(name); }
