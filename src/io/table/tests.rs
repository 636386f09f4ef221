use proptest::prelude::*;

use super::*;

const WANTED: [Column; 2] = [
    Column { names: &["log_weight"], chosen: None, option: "--column", required: true, labels: false },
    Column { names: &["f"], chosen: None, option: "--f-column", required: false, labels: false },
];

fn read(bytes: impl AsRef<[u8]>) -> Result<Table, TableError> {
    Table::read("w.csv", &mut bytes.as_ref(), &WANTED)
}

fn npy(descr: &str, order: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let start = b"\x93NUMPY\x01\x00".iter().copied().chain((header.len() as u16).to_le_bytes());
    start.chain(header.bytes()).chain(data).collect()
}

#[test]
fn files_as_people_save_them_read_as_the_clean_one() {
    let utf16 = "\u{feff}log_weight\tf\r\n-0.5\t1.25\r\n-inf\t3\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let texts = [
        "log_weight,f\n-0.5,1.25\n-inf,3",
        "\u{feff}Log Weight;F\r\n-0,5;1,25\r\n;\r\n-Inf;3\r\n;\r\n",
        "log_weight , f \r -0.5 , 1.25\r  \r−∞,3\r",
        "Log weight\nRows,2\n\n\"\",\"f\",\"log_weight\",\n\"1\",\"1,25\",\"-0,5\",\n\"2\",3,-Infinity,\n",
        "sep=;\nnote;LOG_WEIGHT;f\n\"two\nlines; one note\";-5E-01;125%\n#2;-inf;3\n",
        "# model = f\nlp__,log_weight,f\n# Step size = 0.9\n# 1, 1, 1\n0,-0.5,1.25\nlp__,log_weight,f\n0,-inf,3\n# \n",
        "# log_weight f\n-5.0e-01   1.25\n -inf 3\n",
        "#log_weight,f\n-0.5,1.25\n#log_weight,f\n-inf,3\n",
        "##name,kind,note,log_weight,f\na,b,c,-0.5,1.25\n\"# 3\",b,c,-inf,3\n",
        "#,log_weight,f\n1,-0.5,1.25\n2,-inf,3\n",
        "\"log_weight\" \"f\"\n\"7\" -0.5 1.25\n\"a b\" -Inf 3\n",
        "\"log_weight\",\"f\"\n\"7\",-0.5,1.25\n\"9\",-Inf,3\n",
        "log_weight\tf\n1\t-0.5\t1.25\n2\t-Inf\t3\n",
        "    log_weight     f\n17        -0.5  1.25\n4         -inf  3.00\n",
        " log_weight f\n -5.0D-01 0.125d+01\n -Infinity 3D0\n",
        "```\nlog_weight|f\n-0.5|1.25\n-inf|3\n```\n",
    ];
    for bytes in texts.iter().map(|text| text.as_bytes().to_vec()).chain([utf16.collect()]) {
        let text = String::from_utf8_lossy(&bytes);
        let mut table = read(&bytes).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(table.take(0), Some(vec![-0.5, f64::NEG_INFINITY]), "{text}");
        assert_eq!(table.take(1), Some(vec![1.25, 3.0]), "{text}");
    }
    assert_eq!(read("log_weight\n0.25-100\n").unwrap().take(0), Some(vec![0.25e-100]));
    assert_eq!(read("log_weight\n0,25\n1,250\n").unwrap().take(0), Some(vec![0.25, 1.25]));
}

#[test]
fn doubtful_files_get_their_row_and_cause() {
    for (text, message) in [
        ("log_weight,f\r\n\r\n1,2\r\n,3\r\n", "row 4: `log_weight` is empty"),
        ("log_weight,f\n1,2\n1\n", "row 3: `f` is empty"),
        ("log_weight\n1\n\"\"\n", "row 3: `log_weight` is empty"),
        ("log_weight,f\n#N/A,2\n", "row 2: `log_weight` is `#N/A`"),
        ("log_weight,f\n1,NaN\n", "`NaN`, which is not a number"),
        ("log_weight,f\n0,5,1,5\n", "write decimals with a point"),
        ("log_weight;f\n0.5;1,234\n", "row 2: `1,234` may hold"),
        ("log_weight;f\n0,5;2\n1;1.234\n", "row 3: `1.234` may hold"),
        ("log_weight;f\n1;1.234,5\n", "without thousands separators"),
        ("id,log_weight\n1,2\nTotal,2\n", "row 3: `Total` starts a summary"),
        ("id,log_weight\n1,1\n2,2\n3,1\n4,2\n5,1\n6,2\n7,1\n8,3\n,13\n", "row 10: it holds the sums"),
        ("log_weight,note\n1,\"a\n2,b\n3,c\n", "quote"),
        ("A title\nlw,g\n1,2\n", "no column `log_weight`, only `lw`, `g`; choose one with --column"),
        ("log_weight,log_weight\n1,2\n", "columns 1 and 2"),
        ("id,log_weight\nno. 2,1\n# 3,2\n", "row 3: `# 3` may be a label"),
        ("id\tlog_weight\n1\t0.5\t7\n2\t0.5\t8\n", "name every column"),
        ("log_weight,f\n0,5,1\n1,5,2\n", "write decimals with a point"),
        ("1,2\n3,4\n", "no header"),
        ("log_weight,f\n", "no rows"),
        ("", "no table"),
        ("PK\x03\x04", "workbook"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with("w.csv") && error.contains(message), "{text}: {error}");
    }
}

#[test]
fn rows_keep_their_order_and_lines_across_blocks() {
    let rows = (0..120_000).map(|row| format!("{row},\"a\r\nb\",0.5\r\n"));
    let mut table = read(format!("log_weight,note,f\r\n{}", rows.collect::<String>())).unwrap();
    assert!(table.take(0).unwrap().into_iter().eq((0..120_000).map(f64::from)));
    assert_eq!(table.error(Some(119_999), "bad").to_string(), "w.csv, row 240001: bad");
}

#[test]
fn labels_are_equal_only_where_they_mean_the_same() {
    let text = "id\n12\n12.0\n9007199254740992\n9007199254740993\nuser-a\nuser-a\n";
    let column = Column { labels: true, ..Column::required(&["id"], None, "") };
    let keys = Table::read("", &mut text.as_bytes(), &[column]).unwrap().take_labels(0).unwrap();
    assert_eq!(keys.windows(2).map(|pair| pair[0] == pair[1]).collect::<Vec<_>>(), [true, false, false, false, true]);
}

#[test]
fn a_matrix_needs_no_header() {
    for text in [
        "0,1\n1,1\n",
        "v0;v1\n0;1\n1;1\n",
        "Digits\n,a,b\n7,0,1\n8,1,1\n",
        "0 1\n1 1\n",
        "\"a\" \"b\"\n\"1\" 0 1\n\"2\" 1 1\n",
    ] {
        assert_eq!(Table::read("", &mut text.as_bytes(), &[]).unwrap().take_all(), [[0.0, 1.0], [1.0, 1.0]], "{text}");
    }
}

#[test]
fn npy_files_of_any_type_and_order() {
    let vector = npy("'>f4'", "False", "(2,)", [1.5_f32, -2.0].into_iter().flat_map(f32::to_be_bytes));
    assert_eq!(read(&vector).unwrap().take(0), Some(vec![1.5, -2.0]));
    assert!(read(&vector[..vector.len() - 1]).unwrap_err().to_string().contains("cut short"));

    let second = [Column::required(&[], Some("2"), "")];
    for (order, expected) in [("False", [2.0, 4.0, 6.0]), ("True", [4.0, 5.0, 6.0])] {
        let matrix = npy("'|i1'", order, "(3, 2)", 1..=6);
        assert_eq!(Table::read("", &mut &matrix[..], &second).unwrap().take(0), Some(expected.to_vec()));
        assert!(read(matrix).unwrap_err().to_string().contains("from 1 to 2"));
    }
    let named = npy("[('f', '|u1'), ('log_weight', '<i2')]", "False", "(2,)", [7, 1, 0, 8, 255, 255]);
    assert_eq!(read(named).unwrap().take_all(), [[1.0, -1.0], [7.0, 8.0]]);
    for last in [4.0, f64::NEG_INFINITY] {
        let doubles = || [1.0, 2.0, 3.0, last].into_iter().flat_map(f64::to_le_bytes);
        let by_row = npy("[('f', '<f8'), ('log_weight', '<f8')]", "False", "(2,)", doubles());
        assert_eq!(read(by_row).unwrap().take_all(), [[2.0, last], [1.0, 3.0]]);
        let by_column = npy("[('f', '<f8', (2,)), ('log_weight', '<f8', (2,))]", "False", "(1,)", doubles());
        assert_eq!(read(by_column).unwrap().take_all(), [[3.0, last], [1.0, 2.0]]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn whatever_is_read_has_whole_rows(text in "(log_weight|f|1|0,5|1\\.234|[,;\t \"#\r\n]|\n|é){0,24}") {
        if let Ok(mut table) = read(text) {
            let rows = table.take(0).unwrap().len();
            prop_assert!(rows > 0 && table.take(1).is_none_or(|f| f.len() == rows));
        }
    }
}
