//! The steps of the driver, with a runner that lives in memory.
