/* The adapter for UCX: one context and worker on each device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

#include "transport/fabric/adapter.h"

enum {
    TAG = 1,
    INJECTED_BYTES = 1024, /* at most; the device may take fewer */
    /* Polls that what has been cancelled gets to end in. */
    CLOSING_POLLS = 1000,
};

struct plait_endpoint {
    ucp_context_h context;
    ucp_worker_h worker;
    struct plait_list remotes;
    struct plait_list started, done; /* work */
    int failure;                     /* that no poll has told of */
};

struct plait_remote {
    struct plait_list link;
    ucp_ep_h ep;
};

/* The scratch words of a piece of work. */
enum { ENDPOINT, REQUEST, KEY };

static int configure(ucp_config_t *config, const char *name, const char *value)
{
    char variable[64];
    snprintf(variable, sizeof variable, "UCX_%s", name);
    return getenv(variable) ? UCS_OK : ucp_config_modify(config, name, value);
}

static bool domain_registers_gpu(uct_component_h component, const char *name)
{
    uct_md_config_t *config;
    if (uct_md_config_read(component, NULL, NULL, &config) != UCS_OK)
        return false;
    uct_md_h domain;
    int failure = uct_md_open(component, name, config, &domain);
    uct_config_release(config);
    if (failure)
        return false;
    uct_md_attr_t facts;
    failure = uct_md_query(domain, &facts);
    uct_md_close(domain);
    return !failure && facts.cap.reg_mem_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA);
}

/* Only the lower layer tells. Where the device cannot, the upper one takes a GPU's memory all the
 * same, and has the target copy it in small pieces. */
static bool device_registers_gpu(const struct plait_rdma_device *device)
{
    const char *kind = device->port > 0 ? "ib" : "tcp";
    uct_component_h *components;
    unsigned count;
    if (uct_query_components(&components, &count) != UCS_OK)
        return false;
    bool registers = false;
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t facts = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
        if (uct_component_query(components[i], &facts) == UCS_OK && strcmp(facts.name, kind) == 0)
            registers = domain_registers_gpu(components[i], device->port > 0 ? device->name : kind);
    }
    uct_release_component_list(components);
    return registers;
}

static bool knows_gpu(ucp_context_h context)
{
    ucp_context_attr_t facts = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    return ucp_context_query(context, &facts) == UCS_OK &&
           facts.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA);
}

/* UCX recognises a GPU's memory only with the transport cuda_copy. */
static const char *transports_for(const struct plait_rdma_device *device, bool for_gpu)
{
    if (device->port == 0)
        return "tcp";
    return for_gpu ? "^sm,self,tcp,cuda_ipc,gdr_copy,rocm" : "^sm,self,tcp,cuda,rocm";
}

static int open_context(const struct plait_endpoint_wishes *wishes, bool for_gpu,
                        ucp_context_h *context)
{
    const struct plait_rdma_device *device = wishes->device;
    char name[sizeof device->name + 16];
    snprintf(name, sizeof name, device->port > 0 ? "%s:%d" : "%s", device->name, device->port);
    wishes->suggest("UCX_TCP_CONN_NB", "y"); /* else connecting has no deadline */
    /* TCP answers a read in such pieces. With its headers, each fits one of the kernel's segments.
     */
    wishes->suggest("UCX_TCP_TX_SEG_SIZE", "63k");
    ucp_config_t *config;
    int failure = ucp_config_read(NULL, NULL, &config);
    if (failure)
        return failure;
    failure = configure(config, "NET_DEVICES", name);
    if (!failure)
        failure = configure(config, "TLS", transports_for(device, for_gpu));
    /* A frame is never worth a handshake. */
    if (!failure)
        failure = configure(config, "RNDV_THRESH", "inf");
    /* Where registering is free, UCX would otherwise inject nothing. */
    if (!failure)
        failure = configure(config, "ZCOPY_THRESH", "1k");
    ucp_params_t parameters = {.field_mask =
                                   UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
                               .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP,
                               .estimated_num_eps = (size_t)wishes->peers};
    if (!failure)
        failure = ucp_init(&parameters, config, context);
    ucp_config_release(config);
    return failure;
}

static int describe(ucp_worker_h worker, const struct plait_rdma_device *device,
                    struct plait_endpoint_facts *facts)
{
    snprintf(facts->protocol, sizeof facts->protocol, "UCX over %s", device->kind);
    snprintf(facts->network, sizeof facts->network, "%s", device->name);
    facts->inject_size = INJECTED_BYTES;
    facts->reads = facts->writes = true;
    facts->largest_move = facts->most_registrations = SIZE_MAX;
    ucp_address_t *address;
    size_t size;
    int failure = ucp_worker_get_address(worker, &address, &size);
    if (failure)
        return failure;
    memcpy(facts->address, address, plait_min(size, sizeof facts->address));
    ucp_worker_release_address(worker, address);
    return size > sizeof facts->address ? UCS_ERR_EXCEEDS_LIMIT
                                        : ucp_worker_get_efd(worker, &facts->fd);
}

static int open_endpoint(const struct plait_endpoint_wishes *wishes, struct plait_endpoint **result,
                         struct plait_endpoint_facts *facts, const char **step)
{
    struct plait_endpoint *endpoint = *result = malloc(sizeof *endpoint);
    *step = "opening the device";
    if (!endpoint)
        return UCS_ERR_NO_MEMORY;
    *endpoint = (struct plait_endpoint){.remotes = PLAIT_LIST_EMPTY(endpoint->remotes),
                                        .started = PLAIT_LIST_EMPTY(endpoint->started),
                                        .done = PLAIT_LIST_EMPTY(endpoint->done)};
    bool for_gpu = wishes->wants_gpu && device_registers_gpu(wishes->device);
    int failure = open_context(wishes, for_gpu, &endpoint->context);
    if (failure)
        return failure;
    facts->reaches_gpu = for_gpu && knows_gpu(endpoint->context);
    *step = "making its queues";
    ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    failure = ucp_worker_create(endpoint->context, &parameters, &endpoint->worker);
    return failure ? failure : describe(endpoint->worker, wishes->device, facts);
}

static struct plait_work *work_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_work, link);
}

static void forget(struct plait_endpoint *endpoint, struct plait_remote *remote)
{
    (void)endpoint;
    ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                   .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *request = ucp_ep_close_nbx(remote->ep, &at_once);
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    plait_list_remove(&remote->link);
    free(remote);
}

static void halt(struct plait_endpoint *endpoint)
{
    if (!endpoint->worker)
        return;
    plait_list_for_each(link, &endpoint->remotes)
        forget(endpoint, PLAIT_CONTAINER_OF(link, struct plait_remote, link));
    plait_list_for_each(link, &endpoint->started)
        ucp_request_cancel(endpoint->worker, work_at(link)->scratch[REQUEST]);
    for (int i = 0; i < CLOSING_POLLS && !plait_list_is_empty(&endpoint->started); i++)
        ucp_worker_progress(endpoint->worker);
    ucp_worker_destroy(endpoint->worker);
}

static void close_endpoint(struct plait_endpoint *endpoint)
{
    if (endpoint->context)
        ucp_cleanup(endpoint->context);
    free(endpoint);
}

static void on_broken(void *endpoint, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    ((struct plait_endpoint *)endpoint)->failure = status;
}

static int meet(struct plait_endpoint *endpoint, const void *address, struct plait_remote **result)
{
    struct plait_remote *remote = malloc(sizeof *remote);
    if (!remote)
        return UCS_ERR_NO_MEMORY;
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                                UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                  .address = address,
                                  .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                  .err_handler = {on_broken, endpoint}};
    int failure = ucp_ep_create(endpoint->worker, &parameters, &remote->ep);
    if (failure) {
        free(remote);
        return failure;
    }
    plait_list_append(&endpoint->remotes, &remote->link);
    *result = remote;
    return 0;
}

static int add_memory(struct plait_endpoint *endpoint, const struct plait_memory *memory,
                      struct plait_registration *registration)
{
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_PROT | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = memory->base,
        .length = memory->size,
        .prot = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ |
                (memory->is_writable ? UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_WRITE
                                     : 0),
        .memory_type = memory->is_on_gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST};
    ucp_mem_h handle;
    int failure = ucp_mem_map(endpoint->context, &parameters, &handle);
    if (failure)
        return failure;
    void *key;
    size_t key_size;
    failure = ucp_rkey_pack(endpoint->context, handle, &key, &key_size);
    if (!failure) {
        memcpy(&registration->key, key, plait_min(key_size, sizeof registration->key));
        ucp_rkey_buffer_release(key);
        failure = key_size > sizeof registration->key ? UCS_ERR_EXCEEDS_LIMIT : 0;
    }
    if (failure)
        ucp_mem_unmap(endpoint->context, handle);
    else
        registration->handle = handle;
    return failure;
}

static void remove_memory(struct plait_endpoint *endpoint, struct plait_registration *registration)
{
    ucp_mem_unmap(endpoint->context, registration->handle);
}

static void on_done(void *request, ucs_status_t status, void *argument)
{
    struct plait_work *work = argument;
    struct plait_endpoint *endpoint = work->scratch[ENDPOINT];
    if (request)
        ucp_request_free(request);
    if (work->scratch[KEY])
        ucp_rkey_destroy(work->scratch[KEY]);
    work->failure = status;
    plait_list_remove(&work->link);
    plait_list_append(&endpoint->done, &work->link);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *frame,
                        void *argument)
{
    ((struct plait_work *)argument)->size = status == UCS_OK ? frame->length : 0;
    on_done(request, status, argument);
}

/* A callback may come before the call that starts the work returns. */
static ucp_request_param_t begin(struct plait_endpoint *endpoint, struct plait_work *work,
                                 ucp_rkey_h key)
{
    work->scratch[ENDPOINT] = endpoint;
    work->scratch[KEY] = key;
    plait_list_append(&endpoint->started, &work->link);
    return (ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 UCP_OP_ATTR_FIELD_MEMH,
                                 .cb.send = on_done,
                                 .user_data = work,
                                 .memh = work->registration->handle};
}

/* UCX queues what it cannot send, so work is always taken. */
static int follow(struct plait_work *work, void *request)
{
    work->scratch[REQUEST] = request;
    if (!UCS_PTR_IS_PTR(request))
        on_done(NULL, UCS_PTR_STATUS(request), work);
    return 0;
}

static int inject(struct plait_endpoint *endpoint, struct plait_remote *remote, const void *bytes,
                  size_t size)
{
    (void)endpoint;
    static const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    void *outcome = ucp_tag_send_nbx(remote->ep, bytes, size, TAG, &at_once);
    int status = UCS_PTR_RAW_STATUS(outcome);
    return status == UCS_ERR_NO_RESOURCE ? PLAIT_TRY_AGAIN : status;
}

static int start_send(struct plait_endpoint *endpoint, struct plait_remote *remote,
                      struct plait_work *work)
{
    ucp_request_param_t parameters = begin(endpoint, work, NULL);
    return follow(work, ucp_tag_send_nbx(remote->ep, work->bytes, work->size, TAG, &parameters));
}

static int start_receive(struct plait_endpoint *endpoint, struct plait_remote *remote,
                         struct plait_work *work)
{
    (void)remote;
    ucp_request_param_t parameters = begin(endpoint, work, NULL);
    parameters.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    parameters.cb.recv = on_received;
    return follow(work, ucp_tag_recv_nbx(endpoint->worker, work->bytes, work->size, TAG,
                                         (ucp_tag_t)-1, &parameters));
}

/* A put is done when its bytes have left, and the flush behind it when they have arrived. */
static void *put_and_flush(ucp_ep_h ep, const struct plait_work *work, ucp_rkey_h key,
                           ucp_request_param_t flush)
{
    ucp_request_param_t put = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH, .memh = flush.memh};
    flush.op_attr_mask &= ~UCP_OP_ATTR_FIELD_MEMH;
    void *request = ucp_put_nbx(ep, work->bytes, work->size, work->address, key, &put);
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    return UCS_PTR_IS_ERR(request) ? request : ucp_ep_flush_nbx(ep, &flush);
}

static int start_move(struct plait_endpoint *endpoint, struct plait_remote *remote,
                      struct plait_work *work)
{
    ucp_rkey_h key;
    int failure = ucp_ep_rkey_unpack(remote->ep, work->key, &key);
    if (failure)
        return failure;
    ucp_request_param_t parameters = begin(endpoint, work, key);
    if (work->writes)
        return follow(work, put_and_flush(remote->ep, work, key, parameters));
    return follow(
        work, ucp_get_nbx(remote->ep, work->bytes, work->size, work->address, key, &parameters));
}

static bool has_news(const struct plait_endpoint *endpoint)
{
    return !plait_list_is_empty(&endpoint->done);
}

static void look(struct plait_endpoint *endpoint)
{
    if (!has_news(endpoint))
        ucp_worker_progress(endpoint->worker);
}

static int poll_endpoint(struct plait_endpoint *endpoint, struct plait_list *done)
{
    look(endpoint);
    plait_list_for_each(link, &endpoint->done) {
        plait_list_remove(link);
        plait_list_append(done, link);
    }
    int failure = endpoint->failure;
    endpoint->failure = 0;
    return failure;
}

static bool arm(struct plait_endpoint *endpoint)
{
    return ucp_worker_progress(endpoint->worker) == 0 && !has_news(endpoint) &&
           ucp_worker_arm(endpoint->worker) != UCS_ERR_BUSY;
}

static const char *explain(int failure)
{
    return ucs_status_string(failure);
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
    .no_memory = UCS_ERR_NO_MEMORY,
    .no_device = UCS_ERR_NO_DEVICE,
    .no_answer = UCS_ERR_TIMED_OUT,
};
