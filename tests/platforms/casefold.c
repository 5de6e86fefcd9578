/* Shows a folder as a disk that ignores case and keeps it, as a Mac's does.
 *
 * Usage: casefold BACKING MOUNTPOINT. Unlike exFAT, it has real inodes, modes and rename flags.
 * Only ASCII letters are folded.
 */
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef struct fuse_file_info Info;
#define RESULT(call) ({ long result = (call); result < 0 ? -errno : result; })
#define REAL(path) respell(path, (char[PATH_MAX]){0})

/* The path in the backing folder, which is the working one, with the case that it has there. */
static char *respell(const char *path, char *real) {
    struct stat status;
    snprintf(real, PATH_MAX, ".%s", path);
    for (char *name = real + 2; *name && lstat(real, &status); ) {
        size_t length = strcspn(name, "/");
        name[-1] = 0;
        DIR *folder = opendir(real);
        name[-1] = '/';
        if (!folder) break;
        for (struct dirent *entry; (entry = readdir(folder)); )
            if (strlen(entry->d_name) == length && !strncasecmp(entry->d_name, name, length))
                memcpy(name, entry->d_name, length);
        closedir(folder);
        name += length + (name[length] == '/');
    }
    return real;
}

static int do_rename(const char *from, const char *to, unsigned flags) {
    char *source = REAL(from), *target = REAL(to);
    if (!strcmp(source, target)) strcpy(strrchr(target, '/'), strrchr(to, '/'));
    return RESULT(renameat2(AT_FDCWD, source, AT_FDCWD, target, flags));
}

static int do_readdir(const char *path, void *out, fuse_fill_dir_t fill, off_t at, Info *info,
                      enum fuse_readdir_flags flags) {
    DIR *folder = opendir(REAL(path));
    if (!folder) return -errno;
    for (struct dirent *entry; (entry = readdir(folder)); )
        fill(out, entry->d_name, &(struct stat){.st_ino = entry->d_ino, .st_mode = entry->d_type << 12}, 0, 0);
    return closedir(folder);
}

static int do_create(const char *path, mode_t mode, Info *info) {
    int file = open(REAL(path), info->flags, mode);
    info->fh = file;
    return file < 0 ? -errno : 0;
}

static int do_readlink(const char *path, char *out, size_t size) {
    memset(out, 0, size);
    return readlink(REAL(path), out, size - 1) < 0 ? -errno : 0;
}

static void *do_init(struct fuse_conn_info *connection, struct fuse_config *config) {
    config->use_ino = 1;
    config->entry_timeout = config->attr_timeout = 0;  /* a name may change under another spelling */
    return NULL;
}

static int do_open(const char *p, Info *i) { return do_create(p, 0, i); }
static int do_getattr(const char *p, struct stat *s, Info *i) { return RESULT(i ? fstat(i->fh, s) : lstat(REAL(p), s)); }
static int do_read(const char *p, char *b, size_t n, off_t at, Info *i) { return RESULT(pread(i->fh, b, n, at)); }
static int do_write(const char *p, const char *b, size_t n, off_t at, Info *i) { return RESULT(pwrite(i->fh, b, n, at)); }
static int do_release(const char *p, Info *i) { return RESULT(close(i->fh)); }
static int do_truncate(const char *p, off_t n, Info *i) { return RESULT(truncate(REAL(p), n)); }
static int do_mkdir(const char *p, mode_t m) { return RESULT(mkdir(REAL(p), m)); }
static int do_mknod(const char *p, mode_t m, dev_t d) { return RESULT(mknod(REAL(p), m, d)); }
static int do_unlink(const char *p) { return RESULT(unlink(REAL(p))); }
static int do_rmdir(const char *p) { return RESULT(rmdir(REAL(p))); }
static int do_symlink(const char *to, const char *p) { return RESULT(symlink(to, REAL(p))); }
static int do_link(const char *to, const char *p) { return RESULT(link(REAL(to), REAL(p))); }
static int do_chmod(const char *p, mode_t m, Info *i) { return RESULT(chmod(REAL(p), m)); }
static int do_chown(const char *p, uid_t u, gid_t g, Info *i) { return RESULT(lchown(REAL(p), u, g)); }
static int do_utimens(const char *p, const struct timespec t[2], Info *i) { return RESULT(utimensat(AT_FDCWD, REAL(p), t, AT_SYMLINK_NOFOLLOW)); }
static int do_statfs(const char *p, struct statvfs *s) { return RESULT(statvfs(".", s)); }
static int do_listxattr(const char *p, char *b, size_t n) { return RESULT(llistxattr(REAL(p), b, n)); }
static int do_getxattr(const char *p, const char *k, char *b, size_t n) { return RESULT(lgetxattr(REAL(p), k, b, n)); }
static int do_setxattr(const char *p, const char *k, const char *b, size_t n, int f) { return RESULT(lsetxattr(REAL(p), k, b, n, f)); }

#define DO(name) .name = do_##name
static const struct fuse_operations operations = {
    DO(init), DO(getattr), DO(readdir), DO(rename), DO(create), DO(open), DO(read), DO(write),
    DO(release), DO(truncate), DO(mkdir), DO(mknod), DO(unlink), DO(rmdir), DO(symlink), DO(readlink),
    DO(link), DO(chmod), DO(chown), DO(utimens), DO(statfs), DO(listxattr), DO(getxattr), DO(setxattr),
};

int main(int count, char **words) {
    if (count != 3 || chdir(words[1])) return 2;
    umask(0);
    char *options[] = {words[0], "-f", "-s", words[2]};
    return fuse_main(4, options, &operations, NULL);
}
