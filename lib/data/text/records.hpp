#pragma once

#include <functional>

#include "data/text/text_files.hpp"
#include "jinja/value.hpp"

/// The files of a `text` source, as pieces of work for the tokenizer.
namespace trainer::data {

/// The names of the fields that hold a row's text and its class.
struct TextFields {
  std::string text = "text";
  std::string label = "label";
  bool names_text = false;  ///< The config chose `text`, so no other field will do.
};

struct TextRecord {
  enum class Kind {
    json,      ///< `text` is a row's JSON.
    fields,    ///< `fields` is the row.
    document,  ///< `text` is a part of a document, from `begin` to `end`, with some context on both sides.
  };

  Kind kind = Kind::json;
  uint32_t file = 0;
  int64_t line = 0;
  std::string text;
  jinja::Value fields;
  size_t begin = 0;
  size_t end = 0;
  bool starts_document = false;
  bool ends_document = false;
};

struct RecordOptions {
  TextFields fields;
  bool needs_label = false;
  bool takes_lines_as_rows = false;  ///< Of a plain text file.
};

/// Calls `visit` with each record, and with about how many bytes of the file it stands for.
void read_records(const Path& file, const RecordOptions& options,
                  const std::function<void(TextRecord, size_t)>& visit);

}  // namespace trainer::data
