use std::ffi::CString;
use std::os::raw::{c_char, c_int, c_void};

const PGRES_COMMAND_OK: c_int = 1;

#[link(name = "pq")]
extern "C" {
    fn PQconnectdb(url: *const c_char) -> *mut c_void;
    fn PQexec(db: *mut c_void, sql: *const c_char) -> *mut c_void;
    fn PQresultStatus(result: *const c_void) -> c_int;
}

fn main() {
    let url = CString::new(std::env::var("DATABASE_URL").unwrap()).unwrap();
    let sql = CString::new(shop_schema::SQL).unwrap();
    let status = unsafe { PQresultStatus(PQexec(PQconnectdb(url.as_ptr()), sql.as_ptr())) };

    assert_eq!(status, PGRES_COMMAND_OK);
}
