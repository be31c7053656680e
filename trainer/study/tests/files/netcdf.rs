//! NetCDF's packed and missing values, against files from its own library.

use super::results::{read, result, spelled};

const FILES: [&str; 4] =
    ["netcdf3_classic.nc", "netcdf3_64bit_offset.nc", "netcdf3_64bit_data.nc", "netcdf4.nc"];

#[test]
fn values_are_unpacked_and_missing_ones_are_nan() {
    for file in FILES.map(result) {
        let mut expected = read(&file, "T@all");
        assert_eq!(expected[6..12], [520.0, 521.0, 523.0, 510.0, 511.0, 513.0]);
        expected.iter_mut().skip(1).step_by(6).for_each(|value| *value = f64::NAN);
        for name in ["packed", "filled", "unwritten", "marked", "bounded"] {
            assert_eq!(
                spelled(read(&file, &format!("{name}@all"))),
                spelled(expected.clone()),
                "{name}"
            );
            assert_eq!(spelled(read(&file, name)), spelled(expected[12..].to_vec()), "{name}");
        }
        assert_eq!(spelled(read(&file, "unsigned")), "[200.0, NaN, 3.0]");
    }
}
