#include <cmath>
#include <sstream>

#include <reel/io/table.hpp>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

using io::FileError;
using Cases = std::vector<std::pair<std::string, std::string>>;

io::Table load(const std::string& bytes, const io::CsvOptions& options = {}) {
  const TemporaryFolder folder;
  return io::load_csv(folder.write("table", bytes), options);
}

/// The columns as "name: cell cell; ", with categories in brackets and "_" for an empty cell.
std::string read_csv(const std::string& bytes, const io::CsvOptions& options = {}) try {
  std::ostringstream out;
  out.precision(12);
  for (const io::Column& column : load(bytes, options).columns) {
    out << (out.tellp() > 0 ? "; " : "") << column.name << ':';
    for (const double value : column.values.to_vector<double>()) {
      if (column.is_categorical() ? value < 0 : std::isnan(value)) {
        out << " _";
      } else if (column.is_categorical()) {
        out << " [" << column.categories[static_cast<std::size_t>(value)] << ']';
      } else {
        out << ' ' << value << column.unit;
      }
    }
  }
  return out.str();
} catch (const FileError& error) {
  return error.what();
}

TEST_CASE("a table has numbers, categories and empty cells", "[io][csv]") {
  const io::Table table = load("size,colour,ok\n1.5,red,TRUE\n,blue,true\n-3,,\n");
  CHECK(table.rows() == 3);
  CHECK(table.notes.empty());
  CHECK(table.column("Size").values.dtype() == DType::float64);
  CHECK(table.column("colour").categories == std::vector<std::string>{"blue", "red"});
  CHECK(table.column("colour").values.to_vector<int>() == std::vector{1, 0, -1});
  CHECK_FINE(difference(table.matrix(), {3, 3}, {1.5, 1, 1, NAN, 0, 1, -3, NAN, NAN}, exact));
  CHECK_FINE(difference(table.matrix({"ok", "size"}), {3, 2}, {1, 1.5, 1, NAN, NAN, -3}, exact));
  CHECK(load("n,c\n1,Red\n2,red.\n").notes ==
        std::vector<std::string>{"column 2 ('c'): 'Red' and 'red.' are kept as two categories"});
  CHECK_REFUSED(InvalidArgument, "no column 'x' among 'size', 'colour', 'ok'", table.column("x"));
}

TEST_CASE("a table is the same however it was saved", "[io][csv]") {
  const std::string clean = "city,cost,n\nKöln,1234.5,1\nBern,-2,\nZug,0.25,3\n";
  const std::vector<std::string> files{
      clean,
      "\ufeff" + clean,
      samples::gzip(clean),
      "city,cost,n\r\nK\xf6ln,1234.5,1\rBern,-2,\r\r\nZug,0.25,3\x1a",
      samples::utf16(u"city\tcost\tn\r\nKöln\t1234,5\t1\r\nBern\t-2\t\r\nZug\t0,25\t3\r\n"),
      samples::utf16(u"city|cost|n\nKöln|1234.5|1\nBern|-2|\nZug|0.25|3", true, false),
      "city;cost;n\nKöln;1.234,5;1\nBern;2-;#NV\nZug;,25;3,0\n",
      "sep=;\ncity;cost;n\nKöln;1\u202f234,5;1\nBern;−2;-\nZug;2,5E-01;3\n",
      "city;cost;n\nKöln;1'234.5;+1\nBern;(2);n/a\nZug;.25;3.\n",
      "\"city\", \"cost\" ,n \n\"Köln\",\"1,234.5\", 1\nBern ,-2,\"\"\nZug,\"0.25\",3\n",
      "\n\ncity,cost,n,\n\nKöln,1234.5,1,\n  \nBern,-2,,\n,,,\nZug,0.25,3,\n,,,\n",
      "city,cost,n\nKöln,1234.5,1,\nBern,-2,NaN,\nZug,0.25,3,\n",
      "Costs, by city\nfor 2024\nin francs\nrounded\nand checked\n\n" + clean,
      "Costs,,\nRows:,3,\nSource,Office,\n,,\n" + clean + "Total,1232.75,4\n,,\nAll prices are net,,\n",
      "# city, cost, count\n\nWhere,What,\n" + clean + "# the end\n",
      "```csv\ncity,cost,n\nKöln,1234.5,1\n\ufeffcity,cost,n\nBern,-2,\nZug,0.25,3\n```\n",
  };
  for (const std::string& file : files) {
    INFO(file);
    CHECK(read_csv(file) == "city: [Köln] [Bern] [Zug]; cost: 1234.5 -2 0.25; n: 1 _ 3");
  }
  CHECK(load("Costs\n" + clean).notes == std::vector<std::string>{"line 1: left out as a title: 'Costs'"});
}

TEST_CASE("without an encoding, damaged or mixed text is still read", "[io][csv]") {
  CHECK(read_csv("a\nK\xf6ln \x80\nZürich\x81\n") == "a: [Köln €] [Zürich\u0081]");
  CHECK(load("a,n\nK\xf6ln,1\n").notes ==
        std::vector<std::string>{
            "the text is not Unicode, and was read as Windows-1252; if that is wrong, set the encoding"});
  CHECK(read_csv(samples::utf16(u"a\n\U0001f39e\nx\xd800y\n") + "z") == "a: [\U0001f39e] [x\ufffdy]");
  for (const auto number : {samples::little_endian, samples::big_endian}) {
    std::string utf32;
    for (const char32_t code : std::u32string_view(U"\ufeffa\n\U0001f39e\nx\x110000y"))
      utf32 += number(code, 4);
    CHECK(read_csv(utf32) == "a: [\U0001f39e] [x\ufffdy]");
  }
}

TEST_CASE("a table is read in the encoding that is named", "[io][csv]") {
  const std::string russian = "\xe3\xee\xf0\xee\xe4,n\n\xce\xec\xf1\xea,1\n";
  CHECK(read_csv(russian, {.encoding = "CP1251"}) == "город: [Омск]; n: 1");
  CHECK(load(samples::gzip(russian), {.encoding = "cp1251"}).notes.empty());
  // The second byte of the character is a bar, which must not be taken for a separator.
  CHECK(read_csv("a|n\n\x83\x7c|1\n", {.encoding = "SHIFT_JIS"}) == "a: [ポ]; n: 1");
  CHECK(read_csv("\ufeffa\né\n", {.encoding = "UTF-8"}) == "a: [é]");
  CHECK(read_csv("a\né\n", {.encoding = "ISO-8859-1"}) == "a: [Ã©]");
  CHECK(read_csv(samples::utf16(u"都市\n東京", true, false), {.encoding = "UTF-16BE"}) == "都市: [東京]");
  // In this encoding an accent may follow, so the last letter is known only at the end of the file.
  CHECK(read_csv("city\nVinh", {.encoding = "CP1258"}) == "city: [Vinh]");

  const std::string long_cell(100'000, '\x80');
  const io::Table table = load("a\n" + long_cell + "x\n", {.encoding = "CP1251"});
  CHECK(table.column("a").categories.at(0).size() == 2 * long_cell.size() + 1);
}

TEST_CASE("an unknown encoding, and bytes that are invalid in a known one, are refused", "[io][csv]") {
  CHECK_REFUSED(InvalidArgument, "the encoding 'klingon' is unknown",
                load("a\n1\n", {.encoding = "klingon"}));
  CHECK_REFUSED(FileError, "line 3 has bytes that are invalid in the encoding 'UTF-8'",
                load("a\r\nBern\rK\xf6ln\n", {.encoding = "UTF-8"}));
  CHECK_REFUSED(FileError, "line 2 has bytes that are invalid in the encoding 'SHIFT_JIS'",
                load("a\n\x83", {.encoding = "SHIFT_JIS"}));
  CHECK_REFUSED(FileError, "line 2 has bytes", load("a\n\xf4\x90\x80\x80\n", {.encoding = "UTF-8"}));
  CHECK_REFUSED(FileError, "line 1 has bytes that are invalid", load("\xe4\n1\n", {.encoding = "ASCII"}));
}

TEST_CASE("a table's header, separator and kinds of column are found", "[io][csv]") {
  const Cases cases{
      {"1,2,3\n4,5,6\n", "column 1: 1 4; column 2: 2 5; column 3: 3 6"},
      {"5.1,setosa\n7,versicolor\n", "column 1: 5.1 7; column 2: [setosa] [versicolor]"},
      {"1,,\n4,5,6\n7,8,9\n", "column 1: 1 4 7; column 2: _ 5 8; column 3: _ 6 9"},
      {"1,5;2,5\n3,5;4\n", "column 1: 1.5 3.5; column 2: 2.5 4"},
      {"a;b,1\nc;d,2\n", "column 1: [a;b] [c;d]; column 2: 1 2"},
      {"# x y\n 1.0e+00  2\n-3 4 \n", "column 1: 1 -3; column 2: 2 4"},
      {"Title\n1;2\n3;4\n", "column 1: 1 3; column 2: 2 4"},
      {"7", "column 1: 7"},
      {"x\n1\n\"\"\n\n3\n", "x: 1 _ 3"},
      {"city\nNew York\nSan Jose\n", "city: [New York] [San Jose]"},
      {"a,b\nx,y\nx,z\n", "a: [x] [x]; b: [y] [z]"},
      {"x,w\nx,y\nv,z\n", "column 1: [x] [x] [v]; column 2: [w] [y] [z]"},
      {",a,a\n0,1,2\n", "column 1: 0; a: 1; a (column 3): 2"},
      {"land,2019,2020\nx,5,3\ny,4,1\n", "land: [x] [y]; 2019: 5 4; 2020: 3 1"},
      {"1990,2050\n1991,1500\n", "column 1: 1990 1991; column 2: 2050 1500"},
      {"1,2,3\n5,1,7\n", "column 1: 1 5; column 2: 2 1; column 3: 3 7"},
      {"id,400,410.5\n1,5,3\n2,4,1\n", "id: 1 2; 400: 5 4; 410.5: 3 1"},
      {"#,c\n1,#ff0000\n2,NA\n", "#: 1 2; c: [#ff0000] [NA]"},
      {"t,n\n\"a,\"\"b\"\"\r\nc\",1\n5\" nail,2\n\"Big\" Joe,3\n",
       "t: [a,\"b\"\nc] [5\" nail] [\"Big\" Joe]; n: 1 2 3"},
      {"p,s,w\n\"-$1,00,000.5\",12%,3 kg\n$2,?,4.5kg\n", "p: -100000.5$ 2$; s: 12% _; w: 3kg 4.5kg"},
      {"c,d,n\n1st,2024-01-02,1\n2nd,01.02.2024,inf\n",
       "c: [1st] [2nd]; d: [2024-01-02] [01.02.2024]; n: 1 inf"},
      {"a;b\n1.234;0,5\n", "a: 1234; b: 0.5"},
      {"a;b\n1.234;0.5\n", "a: 1.234; b: 0.5"},
      {"a,b\n\"1,234\",1.234\n", "a: 1234; b: 1.234"},
      {"firm,n\nShell,4\nEni,2\nTotal,3\n", "firm: [Shell] [Eni] [Total]; n: 4 2 3"},
  };
  for (const auto& [file, expected] : cases) CHECK(read_csv(file) == expected);
}

TEST_CASE("a faulty or ambiguous table is refused with the line, the column and the cause", "[io][csv]") {
  const Cases faults{
      {"", "the file is empty"},
      {"a,b\n", "no rows below its header"},
      {"a,b\n1,2\n3,4\n5\n",
       "line 4, column 2: the line has 1 cell, and most have 2, so the file may be truncated"},
      {"a,b\n\"x\ny\",2\nz,4,5\nw,6\n", "line 4, column 3: the line has 3 cells"},
      {"a,b\n1,5,2,5\n3,5,4,5\n", "line 1, column 3: the line has 2 cells, and the rows below have 4"},
      {"a,b\n1,\"x\n2,y\n", "line 2, column 2: a quote is opened"},
      {"a,b\n1,\"x\n2,\"y\"\n", "line 2, column 2: a quote is opened"},
      {"a,b\n1,2\n3,about 4\n5,6\n", "line 3, column 2 ('b'): 'about 4' is not a number"},
      {"a,b\nkg,m\n1,2\n3,4\n", "line 2, column 1 ('a'): 'kg' is not a number"},
      {"x4,9,8\n1,2,3\n4,5,6\n", "line 1, column 1 ('column 1'): 'x4' is not a number"},
      {"a;b\n1.234;5\n", "line 2, column 1 ('a'): '1.234' may have a decimal mark or a thousands mark"},
      {"a;b\n1.5;1\n2,5;1\n", "line 3, column 1 ('a'): '2,5' has a decimal comma, and '1.5' in line 2"},
      {"price\n1,5\n2,25\n", "line 2, column 1: '1,5' may be one number or two"},
      {"0,1,2\n0.5,0.1,0.7\n", "line 1, column 1: '0,1,2' may be a row or the names"},
      {"id,1,2,3\na,0.5,0.1,0.7\n", "line 1, column 1: 'id,1,2,3' may be a row or the names"},
      {"a\tb\n1\t2\t3\n4\t5\t6\n", "set the separator: 'a\\tb'"},
      {samples::zip({{"xl/workbook.xml", "<a/>"}}), "a spreadsheet"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"},
      {"<!DOCTYPE html>\n<p>Not found", "a web page"},
      {"<HTML>\n<P>Not found", "a web page"},
  };
  for (const auto& fault : faults) CHECK_REFUSED(FileError, fault.second, load(fault.first));
  CHECK_REFUSED(FileError, "max_decompressed_bytes",
                load(samples::gzip("a\n1\n"), {.limits = {.max_decompressed_bytes = 3}}));
}

/// The notes, each on a line.
std::string notes_on(const std::string& bytes, const io::CsvOptions& options = {}) {
  std::string all;
  for (const std::string& note : load(bytes, options).notes) all += note + '\n';
  return all;
}

TEST_CASE("tables are read as pandas, R and NumPy write them", "[io][csv]") {
  const Cases cases{
      {",0\n0,0.5\n1,7\n", "column 1: 0 1; 0: 0.5 7"},
      {",0,1,2\n0,0.5,1,3\n1,7,2,4\n", "column 1: 0 1; 0: 0.5 7; 1: 1 2; 2: 3 4"},
      {",3\n1,5\n,7\n", "column 1: _ 1 _; column 2: 3 5 7"},
      {"land,2024,2023\nx,5,3\ny,4,1\n", "land: [x] [y]; 2024: 5 4; 2023: 3 1"},
      {"a\tb\nx\t1\t2\ny\t3\t4\n", "column 1: [x] [y]; a: 1 3; b: 2 4"},
      {"\"a\" \"b\"\n\"1\" 5 2\n\"2\" 3 4\n", "column 1: 1 2; a: 5 3; b: 2 4"},
      {"# x,y\n1,2\n3,4\n", "x: 1 3; y: 2 4"},
      {"# of rooms,y\n1,2\n3,4\n", "# of rooms: 1 3; y: 2 4"},
      {"pair,cost\n\"1,2\",1.250\n\"3,4\",2.500\n", "pair: 1.2 3.4; cost: 1.25 2.5"},
      {"id,tags\n1,3;7\n2,4;9\n3,1;2\n4,2;5\n5,1;1\n", "id: 1 2 3 4 5; tags: [3;7] [4;9] [1;2] [2;5] [1;1]"},
      {"k\n\x8fH\n\x8dH\n", "k: [\u008fH] [\u008dH]"},
  };
  for (const auto& [file, expected] : cases) CHECK(read_csv(file) == expected);
  CHECK(load("# x,y\n1,2\n").column("# x").name == "x");
  std::string preamble;
  for (int i = 0; i < 500; ++i) preamble += "# setting\n";
  CHECK(read_csv(preamble + "a,b\n1,2\n3,4\n") == "a: 1 3; b: 2 4");
}

TEST_CASE("a header that the user vouches for is never dropped as a title", "[io][csv]") {
  const Cases cases{
      {"a\tb\n1\t2\t3\n4\t5\t6\n", "column 1: 1 4; a: 2 5; b: 3 6"},
      {"a\nx\t2\ny\t5\nz\t1\n", "column 1: [x] [y] [z]; a: 2 5 1"},
      {"a,b\nr,x,y\ns,z,w\n", "column 1: [r] [s]; a: [x] [z]; b: [y] [w]"},
      {"a,,\n1,2,3\n4,5,6\n", "a: 1 4; column 2: 2 5; column 3: 3 6"},
      {"# x y\n1 2\n3 4\n", "x: 1 3; y: 2 4"},
      {"a:,b:\nx,y\n", "a:: [x]; b:: [y]"},
      {"Spectra\n400,410,420\n1,2,3\n", "400: 1; 410: 2; 420: 3"},
  };
  for (const auto& [file, expected] : cases) CHECK(read_csv(file, {.header = true}) == expected);
  CHECK_REFUSED(FileError, "line 1, column 3: the line has 2 cells",
                load("a,b\n1,2,3,4\n5,6,7,8\n", {.header = true}));
  CHECK_REFUSED(FileError, "'kg' is not a number", load("a,500\nkg,m\n1,2\n3,4\n5,6\n", {.header = true}));
}

TEST_CASE("every line that is left out, and every missing header, gets a note", "[io][csv]") {
  const Cases cases{
      {"0,1\n0.5,2\n",
       "line 1: taken for data, since no line looks like a header; if it is one, set header: '0,1'\n"},
      {"a,b\n1,2\n,\n3,4\n,\n,\n",
       "line 3: left out as a row without any value: ','\nline 5: left out as a row without any value, down "
       "to line 6: ','\n"},
      {"\nx\n1\n\n3\n\n", "line 4: left out as a blank line\n"},
      {"a,b\n-,-\n1,2\n3,4\n",
       "line 2: kept as a row without values; if it holds units, skip the line: '-,-'\n"},
      {samples::utf16(u"a\n1\n2\n"), ""},
      {samples::utf16(u"a\xd800z\n1\n2\n"), "some characters are damaged, and were read as U+FFFD\n"},
  };
  for (const auto& [file, expected] : cases) CHECK(notes_on(file) == expected);
  CHECK(notes_on("0,1\n0.5,2\n", {.header = false}).empty());
  std::string commented = "a,b\n";
  for (int i = 0; i < 22; ++i) commented += "1,2\n# checked\n";
  CHECK(load(commented).notes.back() == "also left out: line 43, line 45");
}

TEST_CASE("a strict table is RFC 4180, with nothing guessed", "[io][csv]") {
  const Cases cases{
      {"1,2\r\n3,\r\n,\r\n", "1: 3 _; 2: _ _"},
      {"a;b\n1;2", "a;b: [1;2]"},
      {"x\n1\n\n+2e1\n", "x: 1 _ 20"},
      {"# a, b,\n1, 2,\nTotal,\"x,\"\"y\"\"\",\n", "# a: [1] [Total];  b: [ 2] [x,\"y\"]; column 3: _ _"},
      {"n,p,t\n1,5%,TRUE\nNA,\"1,234\",true\n", "n: [1] [NA]; p: [5%] [1,234]; t: [TRUE] [true]"},
  };
  for (const auto& [file, expected] : cases) CHECK(read_csv(file, {.strict = true}) == expected);
  CHECK(read_csv("1,5;NA\n",
                 {.separator = ';', .decimal = ',', .header = false, .missing = {"NA"}, .strict = true}) ==
        "column 1: 1.5; column 2: _");
  const Cases faults{
      {"Title\na,b\n", "line 2, column 2: the line has 2 cells, and the first has 1"},
      {"a,b\n\n1,2\n", "line 2, column 2: the line has 1 cell"},
      {"a,b\n5\" nail,2\n", "line 2, column 1: a quote is not closed, or stands where"},
      {"a,b\n1,\"x\"y\n", "line 2, column 2: a quote"},
      {"a\nK\xf6ln\n", "invalid in the encoding 'UTF-8'"},
  };
  for (const auto& fault : faults)
    CHECK_REFUSED(FileError, fault.second, load(fault.first, {.strict = true}));
}

TEST_CASE("options settle what a table leaves open", "[io][csv]") {
  CHECK(read_csv("a;b\n1.234;5\n", {.decimal = ','}) == "a: 1234; b: 5");
  CHECK(read_csv("a;b\n1.234;5\n", {.decimal = '.'}) == "a: 1.234; b: 5");
  CHECK(read_csv("price\n1,5\n2,25\n", {.separator = ';'}) == "price: 1.5 2.25");
  CHECK(read_csv("0,1,2\n5,1,7\n", {.header = true}) == "0: 5; 1: 1; 2: 7");
  CHECK(read_csv("a\nb\n", {.header = false}) == "column 1: [a] [b]");
  CHECK(read_csv("a,b\nkg,\"m\n1,2\n", {.skip_lines = {2}}) == "a: 1; b: 2");
  CHECK(read_csv("a,b\n007,2\n8,-99\n", {.categorical = {"A"}, .missing = {"-99"}}) ==
        "a: [007] [8]; b: 2 _");
  CHECK_REFUSED(FileError, "not a number with a decimal comma", load("a\n1.5\n", {.decimal = ','}));
  CHECK(load("# id,b\n007,2\n8,3\n", {.categorical = {"# id"}}).column("id").is_categorical());
  CHECK_REFUSED(InvalidArgument, "no column 'c'", load("a\n1\n", {.categorical = {"c"}}));
}

}  // namespace
}  // namespace reel::test
