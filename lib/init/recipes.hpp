#pragma once

#include "init/target.hpp"

/// Each of these writes the whole config for one kind of data.
namespace trainer::init {

// tables.cpp
void draft_table(Draft& draft, const Profiles& columns, const Target& target);

// images.cpp
/// `files` are the images in the folder, relative to it.
void draft_image_folder(Draft& draft, const Strings& files);
void draft_image_list(Draft& draft, const Target& target);

// text.cpp
void draft_text_classifier(Draft& draft, const ColumnProfile& text, const Target& target);
/// `bytes` is about how much text there is.
void draft_language_model(Draft& draft, bool has_chats, int64_t bytes,
                          const std::string& text_column = "text");

}  // namespace trainer::init
