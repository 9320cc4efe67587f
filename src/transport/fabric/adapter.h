/* adapter.h - what a module makes of a fabric's library.
 *
 * An endpoint sends frames to other endpoints, reliably but in any order, and reads and writes
 * their registered memory. No call blocks, or calls back. One thread at a time.
 *
 * A call that returns an int gives 0, PLAIT_TRY_AGAIN after a poll, or a negative failure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/list.h"
#include "net/rdma.h"
#include "transport/remote.h"

enum { PLAIT_TRY_AGAIN = 1, PLAIT_ENDPOINT_ADDRESS_BYTES = 512 };

/* These two are the module's own. */
struct plait_endpoint;
struct plait_remote;

struct plait_endpoint_wishes {
    const struct plait_rdma_device *device; /* with port 0, a plain network interface */
    size_t frame_size;                      /* of the largest */
    int peers;                              /* about how many there may be */
    bool is_frugal;                         /* locked memory is short */
    bool wants_gpu;                         /* the program has loaded the CUDA driver */
    uint64_t random;
    /* Set a variable for the library to read, unless the user has. */
    void (*suggest)(const char *name, const char *value);
};

struct plait_endpoint_facts {
    char protocol[64]; /* two endpoints can talk only if theirs are equal */
    char network[64];  /* of several, those with equal names are likely to reach each other */
    uint64_t address[PLAIT_ENDPOINT_ADDRESS_BYTES / 8];
    size_t inject_size, largest_move, most_registrations;
    bool reads, writes; /* remote memory, as promised below; none only writes */
    bool reaches_gpu;   /* it was wanted, and the library says that the device can */
    int fd;             /* see `arm`; -1 if there is none */
};

struct plait_memory {
    void *base;
    size_t size;
    bool is_writable;
    bool is_on_gpu; /* if so it serves only for moves, and its context is current */
    int gpu;        /* CUDA's handle for that */
};

struct plait_registration {
    void *handle;
    struct plait_remote_key key;
};

/* Stays in place from when it is taken until a poll gives it back. */
struct plait_work {
    void *scratch[8]; /* the module's */
    struct plait_list link;
    char *bytes;
    size_t size; /* a receive changes it to the frame's */
    const struct plait_registration *registration;
    /* For a move, which is a remote read or write. */
    bool writes;
    uint64_t address;
    const struct plait_remote_key *key;

    int failure;
    void (*on_done)(struct plait_work *work); /* for the caller */
};

typedef int plait_work_starter(struct plait_endpoint *endpoint, struct plait_remote *remote,
                               struct plait_work *work);

struct plait_adapter {
    /* Fails with the step that did. Whatever *endpoint is afterwards, unless NULL, is closed. */
    int (*open)(const struct plait_endpoint_wishes *wishes, struct plait_endpoint **endpoint,
                struct plait_endpoint_facts *facts, const char **step);
    /* The first abandons all work and remotes. Registrations are removed between the two. */
    void (*halt)(struct plait_endpoint *endpoint);
    void (*close)(struct plait_endpoint *endpoint);

    int (*meet)(struct plait_endpoint *endpoint, const void *address, struct plait_remote **remote);
    /* For a remote that has gone, and has no work under way. */
    void (*forget)(struct plait_endpoint *endpoint, struct plait_remote *remote);

    int (*add_memory)(struct plait_endpoint *endpoint, const struct plait_memory *memory,
                      struct plait_registration *registration);
    void (*remove_memory)(struct plait_endpoint *endpoint, struct plait_registration *registration);

    /* Send a frame of up to `inject_size` bytes, which need not be registered, and be done. */
    int (*inject)(struct plait_endpoint *endpoint, struct plait_remote *remote, const void *bytes,
                  size_t size);
    /* A receive takes any remote's frame. A write is done once the other process can see it. */
    plait_work_starter *send, *receive, *move;

    /* Append work that is done to the list. Returns a failure that belongs to none, or 0. */
    int (*poll)(struct plait_endpoint *endpoint, struct plait_list *done);
    /* Look at the device once, unless there is news. What it finds is news until the next poll. */
    void (*look)(struct plait_endpoint *endpoint);
    bool (*has_news)(const struct plait_endpoint *endpoint);
    /* Have the descriptor become readable when a poll is due. False if one is due now. */
    bool (*arm)(struct plait_endpoint *endpoint);

    const char *(*explain)(int failure);
    int no_memory, no_device, no_answer; /* three of its failures */
};

/* The one name that a module exports. */
extern __attribute__((visibility("default"))) const struct plait_adapter plait_module_adapter;
