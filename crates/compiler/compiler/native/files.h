// Clang's view of the file system, in which Rust answers for every file.
#pragma once

#include "bridge.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/VirtualFileSystem.h>

struct Found {
    // Followed by a NUL, and alive until the build ends.
    Bytes content;
    // The same for two paths to one file.
    uint64_t identity;
};

// Returns zero or an `errno` value.
extern "C" int ferrocl_open(void *files, Bytes path, Found *found);

inline llvm::vfs::Status describe(const llvm::Twine &path, llvm::sys::fs::file_type type, uint64_t id, size_t size)
{
    llvm::sys::fs::UniqueID unique(static_cast<uint64_t>(type), id);
    return {path, unique, {}, 0, 0, size, type, llvm::sys::fs::all_read};
}

class OpenFile final : public llvm::vfs::File {
    std::string path;
    Found found;

public:
    OpenFile(std::string path, Found found) : path(std::move(path)), found(found) {}

    llvm::ErrorOr<llvm::vfs::Status> status() override
    {
        return describe(path, llvm::sys::fs::file_type::regular_file, found.identity, found.content.length);
    }

    llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine &, int64_t, bool, bool) override
    {
        return llvm::MemoryBuffer::getMemBuffer(found.content.text(), path);
    }

    std::error_code close() override { return {}; }
};

class Files final : public llvm::vfs::FileSystem {
    void *files;
    llvm::StringMap<uint64_t> folders;

public:
    explicit Files(void *files) : files(files) {}

    // Clang opens files and asks only about folders. If all of them exist, it tries every place where a header could
    // appear later, which the cache must know.
    llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine &path) override
    {
        uint64_t id = folders.try_emplace(path.str(), folders.size()).first->second;
        return describe(path, llvm::sys::fs::file_type::directory_file, id, 0);
    }

    llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine &twine) override
    {
        std::string path = twine.str();
        Found found;
        if (int error = ferrocl_open(files, {path.data(), path.size()}, &found))
            return std::error_code(error, std::generic_category());
        return std::make_unique<OpenFile>(std::move(path), found);
    }

    llvm::vfs::directory_iterator dir_begin(const llvm::Twine &, std::error_code &) override { return {}; }
    std::error_code setCurrentWorkingDirectory(const llvm::Twine &) override { return {}; }
    llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return std::string("."); }
};
