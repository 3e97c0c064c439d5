#include "../harness/test.h"
#include "formats/lengths.h"

#include <stdio.h>
#include <string.h>

/* What the first `size` bytes read as: "512/64 300/32", or "error: " and the message. */
static const char *read_part(const char *text, size_t size, const char *column,
                             const char *target) {
  static Error result;
  Text content = {0}, list = {0};
  text_append(&content, text, size);
  Lengths lengths;
  if (!lengths_parse(&content, column, target, &lengths, &result))
    text_printf(&list, "error: %s", result.message);
  for (size_t i = 0; i < lengths.source.count; i++) {
    text_printf(&list, i ? " %d" : "%d", lengths.source.items[i]);
    if (lengths.target.count) text_printf(&list, "/%d", lengths.target.items[i]);
  }
  error_format(&result, "%s", text_string(&list));
  lengths_free(&lengths);
  text_free(&content);
  text_free(&list);
  return result.message;
}

static const char *read_as(const char *text, const char *column, const char *target) {
  return read_part(text, strlen(text), column, target);
}

static const char *const SOURCES[] = {
    "512\n30\n1024\n",
    "\r\n 512 \r\n\r\n30\r\n1024",
    "512,30,1024\n",
    "512, 30, 1024,\n",
    "512 30 1024",
    "lengths\n512;30;1024\n",
    "512,\n30,\n1024,\n",
    "5.120000000000000000e+02\n3.000000000000000000e+01\n1.024000000000000000e+03\n",
    "512.000\n30.000\n1024.000\n",
    "# 3 examples\n512\n# more\n30\n1024\n",
    "Token counts, train split\n\nlength\n512\n30\nlength\n1024\n",
    "\"n\"\n\"512\"\n\"30\"\n\"1,024\"\n",
    "0\n512\n30\n1024\n",
    ",0\n0,512\n1,30\n2,1024\n",
    ",n\n7,512.0\n2,30.0\n9,1024.0\n",
    "1\t512\n2\t30\n3\t1024\n",
    "a.txt,512\nb.txt,30\nc.txt,1024\n",
    "Exported,2024\nid,numTokens,label\na,512,0\nb,30,1\nc,1024,0\n",
    "sep=;\nid;Length\n5;512,0\n6;30,0\n7;1024,0\n;\n",
    "text,length,char_length\n\"a, \"\"b\"\"\n7\",512,9\n# c,30,9\n,1024,9\n",
    "text\tlength\n\"a\" b, c\t512\nd\t30\ne\t1024\n",
    "[512, 30,\n 1024.0]",
    "[ 512   30\n 1024]\n",
    "[ 512.   30. 1024.]",
    "(512, 30, 1024,)",
    "lengths = [512, 30, 1024]\n",
    "tensor([ 512,   30, 1024], device='cuda:0', dtype=torch.int32)\n",
    "array([ 512,   30,\n       1024], shape=(3,), dtype=int32)\n",
    "[np.int64(512), np.int64(30), np.int64(1024)]",
    "tensor(512)\ntensor(30)\ntensor(1024)\n",
    "{'text': 'it\\'s \"...\"', 'ok': True, 'length': 512}\n{'length': 30}\n{'length': 1024}\n",
    "{\"x\": NaN, \"length\": 512}\n{\"x\": -Infinity, \"length\": 30}\n{\"length\": 1024}\n",
    "0     512\n1      30\n2    1024\nName: length, dtype: int64\n",
    "2,512\n0,30\n1,1024\n",
    "    length\n17     512\n3       30\n52    1024\n",
    ("   length  label\n0     512      3\n1      30      2\n2    1024      4\n\n"
     "[3 rows x 2 columns]\n"),
    ("|    |   length |\n|---:|---------:|\n"
     "|  0 |      512 |\n|  1 |       30 |\n|  2 |     1024 |\n"),
    "\r\nLength\r\n------\r\n   512\r\n    30\r\n  1024\r\n",
    " length \n--------\n    512\n     30\n   1024\n(3 rows)\n",
    "In [3]: lengths\nOut[3]:\n[512,\n 30,\n 1024]\n",
    ">>> lengths\n[512, 30, 1024]\n",
    "torch.Size([512])\ntorch.Size([30])\ntorch.Size([1024])\n",
    "{'length': {0: 512, 1: 30, 2: 1024}}",
    "{\"id\":{\"7\":1,\"2\":5,\"9\":6},\"length\":{\"7\":512,\"2\":30,\"9\":1024}}",
    "{\"7\":{\"length\":512},\"2\":{\"length\":30},\"9\":{\"length\":1024}}",
    "# train\n[512, 30, 1024]",
    "(train split)\n512\n30\n1024\n",
    "[[512], [30], [\"1024\"]]",
    "{\"model\": \"x\", \"max\": 9, \"lengths\": [512, 30, 1024]}",
    "{\"length\": {\"0\": 512, \"1\": 30, \"2\": 1024}}",
    "{\"0\": 512, \"1\": 30, \"2\": 1024}",
    "{\"data\": [{\"len\": 512}, {\"len\": 30}, {\"len\": 1024}]}",
    "{\"length\": 512, \"labels\": 1}\r\n\r\n{\"labels\": 0, \"length\": 30}\n{\"length\": 1024}",
};

static const char *const PAIRS[] = {
    "4,2\n3,1\n",
    "# source target\n4 2\n3 1\n",
    "Lengths\n4\t2\n3\t1\n",
    "tgt_len;src_len\n2;4\n1;3\n",
    ",source,target\n0,4,2\n1,3,1\n",
    "0,1\n4,2\n3,1\n",
    "total_tokens,prompt_tokens,completion_tokens\n6,4,2\n4,3,1\n",
    "   source  target\n5       4       2\n9       3       1\n",
    "input_ids,labels\n\"[5, 6, 7, 8]\",\"[-100, 9]\"\n[ 5  6  7],[9]\n",
    "[[4, 2], [3, 1]]",
    "[4, 2]\n[3, 1]\n",
    "[(4, 2), (3, 1)]",
    "[[4 2]\n [3 1]]\n",
    "[{\"source\": 4, \"target\": 2}, {\"source\": 3, \"target\": 1}]",
    "{\"input_length\": [4, 3], \"label_length\": [2, 1]}",
    "{\"input_ids\": [[5, 6, 7, 8], [5, 6, 7]], \"labels\": [[1, 2], [1]]}",
    "{\"columns\": [\"tgt\", \"src\"], \"index\": [0, 1], \"data\": [[2, 4], [1, 3]]}",
    ("{\"input_ids\": [5, 6, 7, 8], \"attention_mask\": [1], \"length\": 4, \"labels\": [1, 2]}\n"
     "{\"input_ids\": [[5, 6, 7]], \"attention_mask\": [1], \"length\": 3, \"labels\": [1]}\n"),
};

TEST(every_form_gives_the_same_lengths) {
  for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
    if (!CHECK_TEXT(read_as(SOURCES[i], NULL, NULL), "512 30 1024")) puts(SOURCES[i]);
  for (size_t i = 0; i < COUNT_OF(PAIRS); i++)
    if (!CHECK_TEXT(read_as(PAIRS[i], NULL, NULL), "4/2 3/1")) puts(PAIRS[i]);
}

TEST(one_tokenized_example_is_one_length) {
  CHECK_TEXT(read_as("{\"input_ids\": [101, 2023, 102]}\n", NULL, NULL), "3");
}

TEST(a_printed_data_frame_of_one_row_is_one_length) {
  CHECK_TEXT(read_as("   length\n7     120\n", NULL, NULL), "120");
}

TEST(columns_are_chosen_by_name_or_number) {
  const char *text = "en,de,fr\n5,6,7\n8,9,4\n";
  CHECK_TEXT(read_as(text, "DE", NULL), "6 9");
  CHECK_TEXT(read_as(text, "3", "en"), "7/5 4/8");
  CHECK_TEXT(read_as("5,6\n8,9\n", NULL, "1"), "6/5 9/8");
  CHECK_TEXT(read_as("source,target\n5,6\n", "source", NULL), "5");
  CHECK_TEXT(read_as(text, "es", NULL), "error: no column is called 'es'; give --lengths-column. "
                                        "The columns are 1 'en', 2 'de', 3 'fr'");
  CHECK_CONTAINS(read_as(text, "en", "4"), "--target-column");
}

TEST(doubtful_files_are_refused_with_the_cause) {
  static const char *const CASES[][2] = {
      {"", "no lengths"},
      {"length\n", "no lengths"},
      {"[]", "no lengths"},
      {"[0, 0]", "every length is 0"},
      {"12\nabc\n13\n", "line 2: 'abc' is not a length"},
      {"NaN\n13\n", "line 1: 'NaN' is not a length"},
      {"12x\n13\n", "line 1: '12x' is not a length"},
      {"length\nmany\n13\n", "line 2: 'many' is not a length"},
      {"length\n12\n\"\"\n13\n", "line 3: the value is missing"},
      {"// train\n\n{\"length\": 5}\n{\"length\": -1}\n", "line 4: the length -1"},
      {"Train set\n{\"length\": 5, \"id\": 1}\n", "line 2 looks like JSON"},
      {"1 482\n2 048\n", "thousands"},
      {"12\n#N/A\n", "line 2"},
      {"12\n-3\n", "line 2: the length -3 is negative"},
      {"12.5\n", "not a whole number"},
      {"1e99\n", "over the limit"},
      {"512\n1.000\n", "thousands"},
      {"512\n1.024\n", "thousands"},
      {"512\n300\n1,124\n", "thousands"},
      {"1,024\n2,048\n", "thousands"},
      {"1,124\n1,548\n", "thousands"},
      {"id;length\n1;1,000\n", "thousands"},
      {"id,length\n1,5\n2,\n", "column 'length', line 3: the value is missing"},
      {"5,6\n7,8,9\n", "line 2 has 3 values"},
      {"name,length\na,5\nb,6\nTotal,11\n", "line 4 sums up"},
      {"length,text\n5,\"abc\n", "line 2: a quote is never closed"},
      {"text,label\nfine,1\n", "--lengths-column"},
      {"5,6,7\n8,9,4\n", "--lengths-column"},
      {"length,count\n16,900\n32,400\n", "histogram"},
      {"2,9\n4,9\n5,9\n7,9\n8,9\n11,9\n12,9\n15,9\n", "only rises"},
      {"512,0\n300,1\n", "only 0 and 1"},
      {"len_a,len_b\n5,6\n", "several columns"},
      {"src,tgt_len,summary_len\n5,6,7\n", "--target-column"},
      {"[5, null]", "item 2: null or NaN is not a length"},
      {"[5, NaN]", "item 2: null or NaN is not a length"},
      {"tensor([120, 480,  ...,  33, 900])", "Python printed '...'"},
      {"[1 024, 2 048]", "not valid JSON"},
      {"[range(1, 5)]", "not valid JSON"},
      {"The lengths are [120, 480, 33, 900]\n", "printed list"},
      {"7,120\n2,480\n9,33\n4,900\n", "shuffled index"},
      {"     50 120\n      7 480\n      3 900\n", "histogram"},
      {"9,2\n9,4\n9,5\n9,7\n9,8\n9,11\n9,12\n9,15\n", "second column only rises"},
      {"[(90, 9), (480, 7), (33, 7), (900, 5), (77, 2), (51, 1), (640, 1), (8, 1)]", "never rises"},
      {"Counter({120: 50, 480: 7, 900: 3})\n", "histogram"},
      {"{\"length\": {\"120\": 50, \"480\": 7}}", "histogram"},
      {"length\n120    50\n480     7\nName: count, dtype: int64\n", "histogram"},
      {"17    120\n3     480\n52     33\nName: length, dtype: int64\n", "first column is an index"},
      {"(8, 120)\n(8, 480)\n(8, 33)\n", "like a batch size"},
      {",length\ncount,90.0\nmean,383.0\nstd,100.0\nmin,33.0\n50%,300.0\nmax,900.0\n",
       "statistics"},
      {"count    90.0\nmean    383.2\nmax     900.0\nName: length, dtype: float64\n", "statistics"},
      {"{\"examples\": 1000, \"max_length\": 900}", "statistics"},
      {"prompt_len,response_len,total_len\n4,2,9\n", "several columns"},
      {"   length\n0     120\n..    ...\n99    900\n", "line 3: Python printed '...'"},
      {"input_ids\n[101 102]\n[ 101 2023 ...    6  102]\n", "line 3: Python printed '...'"},
      {"{\"text\": \"Hello\"}\n{\"text\": \"there\"}\n", "doesn't tokenize"},
      {"[[1, 2, 3], [4, 5]]", "token ids or lengths?"},
      {"{\"lengths\": [5, 6]}\n{\"lengths\": [7]}\n", "can't tell"},
      {"{\"source\": [5, 6], \"target\": [7]}", "'source' has 2 lengths, but 'target' has 1"},
      {"{\"length\": 5}\n{\"length\": 6, \"length\": 7}", "line 2: the value is repeated"},
      {"{\"length\": 5}\n{\"len", "line 2, column"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++)
    CHECK_CONTAINS(read_as(CASES[i][0], NULL, NULL), CASES[i][1]);
  CHECK_CONTAINS(read_part("5\n\0", 3, NULL, NULL), "binary");
}

TEST(deep_nesting_and_wide_tables_are_refused) {
  Text deep = {0}, wide = {0};
  for (int i = 0; i < 100000; i++) text_add(&deep, "[");
  for (int i = 0; i < 600; i++) text_add(&wide, i % 300 == 299 ? "5\n" : "5,");
  CHECK_CONTAINS(read_as(deep.data, NULL, NULL), "not valid JSON");
  CHECK_CONTAINS(read_as(wide.data, NULL, NULL), "limit of 256 columns");
  text_free(&deep);
  text_free(&wide);
}

/* A cut inside the last number can't be seen, so the right partial reading is a prefix. */
TEST(a_cut_file_gives_an_error_or_its_first_lengths) {
  static const char *const FILES[][2] = {
      {"512\n30\n1024\n", "512 30 1024"},
      {"512,30,1024\n", "512 30 1024"},
      {"id,source,target\r\n1,512,64\r\n2,\"30\",16\r\n", "512/64 30/16"},
      {"{\"input_ids\": [7, 8, 9]}\n{\"input_ids\": [7, 8]}\n", "3 2"},
  };
  for (size_t i = 0; i < COUNT_OF(FILES); i++)
    for (size_t size = 0; size <= strlen(FILES[i][0]); size++) {
      const char *got = read_part(FILES[i][0], size, NULL, NULL);
      if (!starts_with(got, "error: ") && !starts_with(FILES[i][1], got))
        CHECK_TEXT(got, FILES[i][1]);
    }
  const char *array = "[[512, 64], [30, 16]]";
  for (size_t size = 1; size < strlen(array); size++)
    CHECK_CONTAINS(read_part(array, size, NULL, NULL), "not valid JSON");
}

TEST(errors_of_a_file_of_lengths_start_with_its_path) {
  Lengths lengths;
  Error error;
  CHECK(!lengths_read("/dev/null", NULL, NULL, &lengths, &error));
  CHECK_TEXT(error.message, "/dev/null: it holds no lengths");
}
