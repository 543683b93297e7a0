//! The headers of the CSV files that have one table each.

/// `operator_details.csv`
pub mod operators {
    use crate::format::csv::Spellings;

    pub const OPERATOR: Spellings = &["Name"];
    pub const TOTAL: Spellings = &["Host Total Duration(us)"];
    pub const OWN: Spellings = &["Host Self Duration(us)"];
    pub const HEADER: &[Spellings] = &[OPERATOR, TOTAL, OWN];
}

/// `memory_record.csv`
pub mod memory {
    use crate::format::csv::Spellings;

    pub const DEVICE_LABEL: Spellings = &["Device Type", "Device"];
    pub const COMPONENT: Spellings = &["Component"];
    pub const TIMESTAMP: Spellings = &["Timestamp(us)"];
    pub const ALLOCATED: Spellings = &["Total Allocated(MB)", "Total Allocated(KB)"];
    pub const RESERVED: Spellings = &["Total Reserved(MB)", "Total Reserved(KB)"];
    pub const ACTIVE: Spellings = &["Total Active(MB)", "Total Active(KB)"];
    pub const HEADER: &[Spellings] = &[COMPONENT, TIMESTAMP, ALLOCATED, RESERVED];
}

/// `operator_memory.csv`
pub mod allocations {
    use crate::format::csv::Spellings;

    pub const NAME: Spellings = &["Name"];
    pub const SIZE: Spellings = &["Size(KB)", "Size(MB)"];
    pub const ALLOCATION: Spellings = &["Allocation Time(us)"];
    pub const RELEASE: Spellings = &["Release Time(us)"];
    pub const LIFETIME: Spellings = &["Duration(us)"];
    pub const HEADER: &[Spellings] = &[NAME, SIZE, ALLOCATION];
}
