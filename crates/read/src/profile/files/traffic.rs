//! What one call moved off its card.

use std::borrow::Cow;

pub type Transport = Cow<'static, str>;

/// The subtotal of all transports inside a host.
const SDMA: &str = "SDMA";
pub const RDMA: &str = "RDMA";
/// A copy within the card.
pub const LOCAL: &str = "LOCAL";

/// The usual names cost no allocation.
pub fn transport(name: &str) -> Transport {
    let usual = ["HCCS", SDMA, RDMA, "PCIE", "SIO", LOCAL].into_iter().find(|usual| usual.eq_ignore_ascii_case(name));
    usual.map_or_else(|| name.to_owned().into(), Cow::Borrowed)
}

/// Communication files count in decimal megabytes.
pub fn bytes(megabytes: Option<f64>) -> i64 {
    megabytes.map_or(0, |megabytes| (megabytes * 1e6).round().clamp(0.0, 1e17) as i64)
}

/// Milliseconds as microseconds, to the picosecond, so that 0.43614 does not become 436.14000000000004.
pub fn microseconds(milliseconds: f64) -> f64 {
    (milliseconds * 1e9).round() / 1e6
}

#[derive(Debug, Clone)]
pub struct Flow {
    pub transport: Transport,
    pub bytes: i64,
    pub us: f64,
}

/// `count` packets of one size.
#[derive(Debug, Clone)]
pub struct Packets {
    pub transport: Transport,
    pub bytes: i64,
    pub count: i64,
    pub us: f64,
}

#[derive(Debug, Clone, Default)]
pub struct Traffic {
    /// One for each transport that was used.
    pub flows: Vec<Flow>,
    pub packets: Vec<Packets>,
}

impl Traffic {
    /// Sets a transport's total. Databases repeat it on each row of packets.
    pub fn set_total(&mut self, flow: Flow) {
        if flow.bytes > 0 && flow.transport != LOCAL && self.flows.iter().all(|known| known.transport != flow.transport)
        {
            self.flows.push(flow);
        }
    }

    pub fn add_packets(&mut self, packets: Packets) {
        if packets.count > 0 && packets.bytes > 0 && packets.transport != LOCAL {
            self.packets.push(packets);
        }
    }

    /// Adds one transfer to its transport's total and to its packets.
    pub fn add_transfer(&mut self, transfer: Flow) {
        let Flow { transport, bytes, us } = transfer.clone();
        match self.packets.iter_mut().find(|known| known.transport == transport && known.bytes == bytes) {
            Some(known) => (known.count, known.us) = (known.count + 1, known.us + us),
            None => self.add_packets(Packets { transport, bytes, count: 1, us }),
        }
        match self.flows.iter_mut().find(|known| known.transport == transfer.transport) {
            Some(known) => (known.bytes, known.us) = (known.bytes.saturating_add(bytes), known.us + us),
            None => self.set_total(transfer),
        }
    }

    /// Leaves under `SDMA` only what none of its parts accounts for, which is traffic over a link of unknown type.
    pub fn remove_subtotal(&mut self) {
        let Some(index) = self.flows.iter().position(|flow| flow.transport == SDMA) else { return };
        let mut rest = self.flows.remove(index);
        let whole = rest.bytes;
        for part in self.flows.iter().filter(|flow| matches!(&*flow.transport, "HCCS" | "PCIE" | "SIO")) {
            (rest.bytes, rest.us) = (rest.bytes - part.bytes, rest.us - part.us);
        }
        // Each figure was rounded on its own.
        if rest.bytes > whole / 1000 && rest.us > 0.0 {
            self.flows.push(rest);
        }
        if self.packets.iter().any(|packets| packets.transport != SDMA && packets.transport != RDMA) {
            self.packets.retain(|packets| packets.transport != SDMA);
        }
    }

    pub fn slowest(&self) -> Option<&Flow> {
        self.flows.iter().max_by(|a, b| a.us.total_cmp(&b.us))
    }

    pub fn bytes(&self) -> Option<i64> {
        self.flows.iter().map(|flow| flow.bytes).reduce(i64::saturating_add)
    }

    pub fn us(&self) -> Option<f64> {
        self.flows.iter().map(|flow| flow.us).reduce(|a, b| a + b)
    }

    pub fn packet_count(&self) -> Option<i64> {
        self.packets.iter().map(|packets| packets.count).reduce(i64::saturating_add)
    }

    /// Some size shows that the file did not round to 100 bytes or more.
    pub fn has_exact_size(&self) -> bool {
        self.packets.iter().any(|packets| packets.bytes % 100 != 0)
    }

    /// Bytes in SDMA packets that span 512-byte blocks without filling the last.
    pub fn unaligned_bytes(&self) -> Option<i64> {
        const BLOCK: i64 = 512;
        let is_unaligned =
            |packets: &Packets| packets.transport != RDMA && packets.bytes > BLOCK && packets.bytes % BLOCK != 0;
        let bytes =
            |packets: &Packets| if is_unaligned(packets) { packets.bytes.saturating_mul(packets.count) } else { 0 };
        self.packets.iter().map(bytes).reduce(i64::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_unexplained_rest_of_the_subtotal_counts() {
        let bytes_with_subtotal = |subtotal| {
            let mut traffic = Traffic::default();
            for (name, bytes, us) in
                [("HCCS", 4000, 1.0), ("HCCS", 4000, 1.0), ("SDMA", subtotal, 2.0), ("RDMA", 100, 1.0)]
            {
                traffic.set_total(Flow { transport: transport(name), bytes, us });
            }
            traffic.remove_subtotal();
            traffic.bytes()
        };
        assert_eq!((bytes_with_subtotal(4000), bytes_with_subtotal(5000)), (Some(4100), Some(5100)));
    }
}
