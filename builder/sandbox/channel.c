#include "sandbox/channel.h"

#include <string.h>
#include <sys/socket.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool channel_send(int channel, const struct message *message, int fd)
{
    union descriptor_space space = { .bytes = { 0 } };
    struct iovec body = { (void *)message, sizeof *message };
    struct msghdr packet = { .msg_iov = &body, .msg_iovlen = 1 };
    ssize_t sent;

    if (fd >= 0) {
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        space.header.cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(space.bytes + CMSG_LEN(0), &fd, sizeof fd);
        packet.msg_control = &space;
        packet.msg_controllen = sizeof space;
    }
    do
        sent = sendmsg(channel, &packet, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent >= 0;
}

bool channel_notify(int channel, enum message_kind kind, int fd)
{
    return channel_send(channel, &(struct message){ .kind = kind }, fd);
}

bool channel_receive(int channel, struct message *out, int *out_fd)
{
    union descriptor_space space = { .bytes = { 0 } };
    struct iovec body = { out, sizeof *out };
    struct msghdr packet = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space
    };
    ssize_t got;

    /* ECONNRESET says once that the other end left a message unread. Its own are still queued. */
    do
        got = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    *out_fd = -1;
    if (got > 0 && space.header.cmsg_type == SCM_RIGHTS)
        memcpy(out_fd, space.bytes + CMSG_LEN(0), sizeof *out_fd);
    return got == (ssize_t)sizeof *out;
}
