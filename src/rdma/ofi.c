/* The adapter for libfabric: one reliable, unconnected endpoint on each device. */
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "transport/fabric/adapter.h"

enum {
    RESULTS_PER_POLL = 16,
    /* The queues of each connection. A receiving one holds a buffer for every entry. */
    QUEUE_DEPTH = 64,
    /* A software device has at most 32,767 entries for the results of all connections. */
    MOST_SOFTWARE_PEERS = 32767 / (2 * QUEUE_DEPTH),
    /* They are pinned, 8 KB for each peer. To overflow, more than these must flood at once. */
    MOST_PEERS = 4096,
    LEAST_PEERS = 32, /* other jobs may join */
};

struct plait_endpoint {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *results;
    struct fid_ep *ep;
    uint64_t next_key;
    struct fi_cq_msg_entry entries[RESULTS_PER_POLL]; /* the first is news if it has a context */
};

/* The words of a remote key. */
enum { KEY, ORIGIN /* the address that the provider calls 0 */ };

_Static_assert(offsetof(struct plait_work, link) >= sizeof(struct fi_context2), "it is a context");

static int outcome_of(ssize_t result)
{
    return result == -FI_EAGAIN ? PLAIT_TRY_AGAIN : (int)result;
}

/* There a write is reported as done once it has left, whatever is asked for. */
static bool is_iwarp(const struct plait_rdma_device *device)
{
    return strcmp(device->kind, "iWARP") == 0;
}

/* SoftiWARP reports a send before an earlier read, which corrupts the verbs provider's lists. */
static bool may_read(const struct plait_rdma_device *device)
{
    return !is_iwarp(device) || !device->is_software;
}

static void suggest_number(const struct plait_endpoint_wishes *wishes, const char *name, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    wishes->suggest(name, text);
}

/* RxM, which makes verbs unconnected, registers its buffers by the thousand. */
static void size_buffers(const struct plait_endpoint_wishes *wishes)
{
    int peers = wishes->peers > LEAST_PEERS ? wishes->peers : LEAST_PEERS;
    int most = wishes->device->is_software ? MOST_SOFTWARE_PEERS : MOST_PEERS;
    suggest_number(wishes, "FI_UNIVERSE_SIZE", peers < most ? peers : most);
    suggest_number(wishes, "FI_OFI_RXM_MSG_RX_SIZE", QUEUE_DEPTH);
    suggest_number(wishes, "FI_OFI_RXM_MSG_TX_SIZE", QUEUE_DEPTH);
    if (wishes->is_frugal)
        wishes->suggest("FI_OFI_RXM_BUFFER_SIZE", "1024");
    if (!may_read(wishes->device)) /* as RxM would, for a frame of many buffers */
        suggest_number(wishes, "FI_OFI_RXM_SAR_LIMIT", (int)wishes->frame_size);
    /* Else Slingshot ends the process once more frames wait for a receive than its NIC can list. */
    wishes->suggest("FI_CXI_RX_MATCH_MODE", "hybrid");
}

/* Before Linux 5.12, a write after fork() gives the parent a page that the device does not see. */
static void guard_against_forks(const struct plait_endpoint_wishes *wishes)
{
    struct utsname system;
    if (uname(&system) == 0 && strverscmp(system.release, "5.12") < 0)
        wishes->suggest("RDMAV_FORK_SAFE", "1");
}

/* A domain is called as its device, perhaps with an ending such as "-rdm". RxD resends datagrams in
 * software, and is slower than TCP. EFA's direct fabric reports the size of its largest read, but
 * sends only 8 KB. */
static bool suits(const struct fi_info *info, const struct plait_endpoint_wishes *wishes)
{
    const char *domain = info->domain_attr->name;
    size_t length = strlen(wishes->device->name);
    return strncmp(domain, wishes->device->name, length) == 0 &&
           (domain[length] == '\0' || domain[length] == '-') &&
           !strstr(info->fabric_attr->prov_name, "ofi_rxd") &&
           strcmp(info->fabric_attr->name, "efa-direct") != 0 &&
           info->ep_attr->max_msg_size >= wishes->frame_size;
}

/* A provider that needs a mode which is not named here is not offered. */
static int find_provider(const struct plait_endpoint_wishes *wishes, bool for_gpu,
                         struct fi_info **found)
{
    struct fi_info *hints = fi_allocinfo(), *offers = NULL;
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_RMA | (for_gpu ? FI_HMEM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | (for_gpu ? FI_MR_HMEM : 0);
    int failure = fi_getinfo(FI_VERSION(1, 11), NULL, NULL, 0, hints, &offers);
    fi_freeinfo(hints);
    const struct fi_info *offer = offers;
    while (offer && !suits(offer, wishes))
        offer = offer->next;
    *found = offer ? fi_dupinfo(offer) : NULL;
    fi_freeinfo(offers);
    return failure ? failure : *found ? 0 : -FI_ENODATA;
}

/* The provider stays the same, or a process without a GPU could not talk to this one. */
static bool ask_for_gpu(const struct plait_endpoint_wishes *wishes, struct fi_info **info)
{
    struct fi_info *offer = NULL;
    bool is_fit = find_provider(wishes, true, &offer) == 0 &&
                  strcmp(offer->fabric_attr->prov_name, (*info)->fabric_attr->prov_name) == 0;
    fi_freeinfo(is_fit ? *info : offer);
    if (is_fit)
        *info = offer;
    return is_fit;
}

/* The size is the provider's choice: Slingshot also queues an event for each frame that awaits a
 * receive, and does not survive an overflow. */
static int open_results(struct plait_endpoint *endpoint, int *fd)
{
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    *fd = -1;
    if (fi_cq_open(endpoint->domain, &attributes, &endpoint->results, NULL) == 0) {
        if (fi_control(&endpoint->results->fid, FI_GETWAIT, fd) != 0)
            *fd = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(endpoint->domain, &attributes, &endpoint->results, NULL);
}

static int enable(struct plait_endpoint *endpoint)
{
    int failure = fi_endpoint(endpoint->domain, endpoint->info, &endpoint->ep, NULL);
    if (!failure)
        failure = fi_ep_bind(endpoint->ep, &endpoint->addresses->fid, 0);
    if (!failure)
        failure = fi_ep_bind(endpoint->ep, &endpoint->results->fid, FI_TRANSMIT | FI_RECV);
    return failure ? failure : fi_enable(endpoint->ep);
}

static int describe(const struct plait_endpoint *endpoint, struct plait_endpoint_facts *facts)
{
    const struct fi_info *info = endpoint->info;
    const char *buffers = getenv("FI_OFI_RXM_BUFFER_SIZE");
    snprintf(facts->protocol, sizeof facts->protocol, "libfabric's %s%s%s",
             info->fabric_attr->prov_name, buffers ? " with buffers of " : "",
             buffers ? buffers : "");
    snprintf(facts->network, sizeof facts->network, "%s", info->fabric_attr->name);
    facts->inject_size = info->tx_attr->inject_size;
    facts->largest_move = info->ep_attr->max_msg_size;
    facts->most_registrations = info->domain_attr->mr_cnt ? info->domain_attr->mr_cnt : SIZE_MAX;
    size_t size = sizeof facts->address;
    return fi_getname(&endpoint->ep->fid, facts->address, &size);
}

static int open_endpoint(const struct plait_endpoint_wishes *wishes, struct plait_endpoint **result,
                         struct plait_endpoint_facts *facts, const char **step)
{
    struct plait_endpoint *endpoint = *result = calloc(1, sizeof *endpoint);
    *step = "finding a provider";
    if (!endpoint)
        return -FI_ENOMEM;
    endpoint->next_key = wishes->random;
    facts->reads = may_read(wishes->device);
    facts->writes = !is_iwarp(wishes->device);
    size_buffers(wishes);
    guard_against_forks(wishes);
    int failure = find_provider(wishes, false, &endpoint->info);
    if (failure)
        return failure;
    facts->reaches_gpu = wishes->wants_gpu && ask_for_gpu(wishes, &endpoint->info);

    *step = "opening the device";
    failure = fi_fabric(endpoint->info->fabric_attr, &endpoint->fabric, NULL);
    if (!failure)
        failure = fi_domain(endpoint->fabric, endpoint->info, &endpoint->domain, NULL);
    if (failure)
        return failure;

    *step = "making its queues";
    struct fi_av_attr table = {.type = endpoint->info->domain_attr->av_type};
    failure = fi_av_open(endpoint->domain, &table, &endpoint->addresses, NULL);
    if (!failure)
        failure = open_results(endpoint, &facts->fd);
    if (!failure)
        failure = enable(endpoint);
    return failure ? failure : describe(endpoint, facts);
}

static bool has_mode(const struct plait_endpoint *endpoint, int mode)
{
    return endpoint->info->domain_attr->mr_mode & mode;
}

/* Every object begins with its fid. */
static void close_object(void *object)
{
    if (object)
        fi_close(object);
}

/* An endpoint to which registrations are bound cannot be closed before them. */
static void halt(struct plait_endpoint *endpoint)
{
    if (endpoint->ep && !has_mode(endpoint, FI_MR_ENDPOINT)) {
        close_object(endpoint->ep);
        endpoint->ep = NULL;
    }
}

static void close_endpoint(struct plait_endpoint *endpoint)
{
    close_object(endpoint->ep);
    close_object(endpoint->results);
    close_object(endpoint->addresses);
    close_object(endpoint->domain);
    close_object(endpoint->fabric);
    fi_freeinfo(endpoint->info);
    free(endpoint);
}

static fi_addr_t address_of(const struct plait_remote *remote)
{
    return (uintptr_t)remote;
}

static int meet(struct plait_endpoint *endpoint, const void *address, struct plait_remote **remote)
{
    fi_addr_t entry = FI_ADDR_NOTAVAIL;
    int inserted = fi_av_insert(endpoint->addresses, address, 1, &entry, 0, NULL);
    *remote = (struct plait_remote *)(uintptr_t)entry;
    return inserted == 1 ? 0 : inserted < 0 ? inserted : -FI_EADDRNOTAVAIL;
}

static void forget(struct plait_endpoint *endpoint, struct plait_remote *remote)
{
    fi_av_remove(endpoint->addresses, &(fi_addr_t){address_of(remote)}, 1, 0);
}

static int add_memory(struct plait_endpoint *endpoint, const struct plait_memory *memory,
                      struct plait_registration *registration)
{
    uint64_t access = FI_WRITE | FI_REMOTE_READ;
    if (memory->is_writable)
        access |= FI_SEND | FI_RECV | FI_READ | FI_REMOTE_WRITE;
    size_t key_size = endpoint->info->domain_attr->mr_key_size;
    uint64_t key = endpoint->next_key++;
    if (key_size < sizeof key)
        key %= (uint64_t)1 << 8 * key_size;
    struct fi_mr_attr attributes = {.mr_iov = &(struct iovec){memory->base, memory->size},
                                    .iov_count = 1,
                                    .access = access,
                                    .requested_key = has_mode(endpoint, FI_MR_PROV_KEY) ? 0 : key,
                                    .iface = memory->is_on_gpu ? FI_HMEM_CUDA : FI_HMEM_SYSTEM,
                                    .device.cuda = memory->gpu};
    struct fid_mr *region;
    int failure = fi_mr_regattr(endpoint->domain, &attributes, 0, &region);
    if (failure)
        return failure;
    if (has_mode(endpoint, FI_MR_ENDPOINT) &&
        ((failure = fi_mr_bind(region, &endpoint->ep->fid, 0)) ||
         (failure = fi_mr_enable(region)))) {
        close_object(region);
        return failure;
    }
    registration->handle = region;
    registration->key.words[KEY] = fi_mr_key(region);
    registration->key.words[ORIGIN] =
        has_mode(endpoint, FI_MR_VIRT_ADDR) ? 0 : (uintptr_t)memory->base;
    return 0;
}

static void remove_memory(struct plait_endpoint *endpoint, struct plait_registration *registration)
{
    (void)endpoint;
    close_object(registration->handle);
}

static void *descriptor_of(const struct plait_work *work)
{
    return fi_mr_desc(work->registration->handle);
}

static int inject(struct plait_endpoint *endpoint, struct plait_remote *remote, const void *bytes,
                  size_t size)
{
    return outcome_of(fi_inject(endpoint->ep, bytes, size, address_of(remote)));
}

static int start_send(struct plait_endpoint *endpoint, struct plait_remote *remote,
                      struct plait_work *work)
{
    return outcome_of(fi_send(endpoint->ep, work->bytes, work->size, descriptor_of(work),
                              address_of(remote), work));
}

static int start_receive(struct plait_endpoint *endpoint, struct plait_remote *remote,
                         struct plait_work *work)
{
    (void)remote;
    return outcome_of(
        fi_recv(endpoint->ep, work->bytes, work->size, descriptor_of(work), FI_ADDR_UNSPEC, work));
}

static int start_move(struct plait_endpoint *endpoint, struct plait_remote *remote,
                      struct plait_work *work)
{
    void *descriptor = descriptor_of(work);
    const uint64_t *words = work->key->words;
    struct fi_rma_iov far = {work->address - words[ORIGIN], work->size, words[KEY]};
    struct fi_msg_rma message = {.msg_iov = &(struct iovec){work->bytes, work->size},
                                 .desc = &descriptor,
                                 .iov_count = 1,
                                 .addr = address_of(remote),
                                 .rma_iov = &far,
                                 .rma_iov_count = 1,
                                 .context = work};
    if (!work->writes)
        return outcome_of(fi_readmsg(endpoint->ep, &message, FI_COMPLETION));
    return outcome_of(fi_writemsg(endpoint->ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE));
}

static int take_failure(struct plait_endpoint *endpoint, struct plait_list *done)
{
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(endpoint->results, &entry, 0) != 1)
        return 0;
    int failure = entry.err ? -abs(entry.err) : -FI_EOTHER;
    struct plait_work *work = entry.op_context;
    if (!work)
        return failure;
    work->failure = failure;
    plait_list_append(done, &work->link);
    return 0;
}

static bool has_news(const struct plait_endpoint *endpoint)
{
    return endpoint->entries->op_context;
}

/* A failure stays in the queue. */
static void look(struct plait_endpoint *endpoint)
{
    if (!has_news(endpoint))
        fi_cq_read(endpoint->results, endpoint->entries, 1);
}

static int poll_endpoint(struct plait_endpoint *endpoint, struct plait_list *done)
{
    struct fi_cq_msg_entry *entries = endpoint->entries;
    ssize_t count =
        has_news(endpoint) ? 1 : fi_cq_read(endpoint->results, entries, RESULTS_PER_POLL);
    for (ssize_t i = 0; i < count; i++) {
        struct plait_work *work = entries[i].op_context;
        work->failure = 0;
        if (entries[i].flags & FI_RECV)
            work->size = entries[i].len;
        plait_list_append(done, &work->link);
    }
    entries->op_context = NULL;
    if (count == -FI_EAVAIL)
        return take_failure(endpoint, done);
    return count < 0 && count != -FI_EAGAIN ? (int)count : 0;
}

static bool arm(struct plait_endpoint *endpoint)
{
    struct fid *results = &endpoint->results->fid;
    return !has_news(endpoint) && fi_trywait(endpoint->fabric, &results, 1) != -FI_EAGAIN;
}

static const char *explain(int failure)
{
    return fi_strerror(-failure);
}

const struct plait_adapter plait_module_adapter = {
    .open = open_endpoint,
    .halt = halt,
    .close = close_endpoint,
    .meet = meet,
    .forget = forget,
    .add_memory = add_memory,
    .remove_memory = remove_memory,
    .inject = inject,
    .send = start_send,
    .receive = start_receive,
    .move = start_move,
    .poll = poll_endpoint,
    .look = look,
    .has_news = has_news,
    .arm = arm,
    .explain = explain,
    .no_memory = -FI_ENOMEM,
    .no_device = -FI_ENODATA,
    .no_answer = -FI_ETIMEDOUT,
};
