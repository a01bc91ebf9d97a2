//! Arithmetic on IP networks.
//!
//! Parsing is our own because OpenTofu reads `010.0.0.1` as decimal, which the standard
//! library refuses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use firma_value::{Type, Value};

use super::call::{Call, CallError, Outcome, string_list};
use super::function::{Function, number, string};

pub(super) fn functions() -> Vec<Function> {
    use Type::{Bool, String};
    let prefix = || string("prefix");
    let compared = ["containing_prefix", "contained_ip_or_prefix"].map(string);
    let divided = [prefix(), number("newbits"), number("netnum")];
    vec![
        Function::new("cidrcontains", compared, Bool, cidrcontains)
            .unrefined()
            .about("Tells whether a network holds an address or another network."),
        Function::new("cidrhost", [prefix(), number("hostnum")], String, cidrhost)
            .about("Gives the address with a given number in a network."),
        Function::new("cidrnetmask", [prefix()], String, cidrnetmask)
            .about("Writes the mask of an IPv4 network as an address."),
        Function::new("cidrsubnet", divided, String, cidrsubnet)
            .about("Gives the subnet with a given size and number."),
        Function::new("cidrsubnets", [prefix()], Type::list(String), cidrsubnets)
            .variadic(number("newbits"))
            .about("Lays out consecutive subnets of given sizes."),
    ]
}

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    /// The length of the prefix.
    length: u32,
    /// The length of an address: 32 or 128.
    width: u32,
}

/// The largest number that fits in so many bits.
fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

impl Network {
    fn new(address: IpAddr, length: Option<u32>) -> Option<Self> {
        let (bits, width) = match address {
            IpAddr::V4(address) => (address.to_bits().into(), 32),
            IpAddr::V6(address) => (address.to_bits(), 128),
        };
        let length = length.unwrap_or(width);
        let first = bits & !ones(width.checked_sub(length)?);
        Some(match address.to_canonical() {
            // An IPv4 network in IPv6 notation is that IPv4 network.
            IpAddr::V4(_) if length >= 96 => {
                Self { first: first & ones(32), length: length - 96, width: 32 }
            }
            _ => Self { first, length, width },
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let length = length.parse().ok().filter(|_| !length.starts_with('+'))?;
        Self::new(parse_address(address)?, Some(length))
    }

    fn from_argument(call: &Call, index: usize) -> Outcome<Self> {
        let text = call.text(index)?;
        Self::parse(text).ok_or_else(|| {
            let text = call.quoted(text);
            CallError::at(index, format!("{text} is not a network such as \"10.0.0.0/16\""))
        })
    }

    fn host_mask(self) -> u128 {
        ones(self.width - self.length)
    }

    fn last(self) -> u128 {
        self.first | self.host_mask()
    }

    fn address(self, bits: u128) -> String {
        match self.width {
            32 => Ipv4Addr::from_bits(bits as u32).to_string(),
            _ => Ipv6Addr::from_bits(bits).to_canonical().to_string(),
        }
    }

    fn notation(self) -> String {
        format!("{}/{}", self.address(self.first), self.length)
    }

    /// The same start, with a prefix longer by the argument at `index`.
    fn extended(self, call: &Call, index: usize) -> Outcome<Self> {
        let length = call.integer(index)?.saturating_add(self.length.into());
        match u32::try_from(length) {
            Ok(length) if length <= self.width => Ok(Self { length, ..self }),
            _ => {
                let lengths = format!("{length} bits, and an address has {}", self.width);
                Err(call.because(index, "the new prefix does not fit", lengths))
            }
        }
    }
}

fn parse_address(text: &str) -> Option<IpAddr> {
    let unpadded = text.split_inclusive(['.', ':']).map(|part| {
        let digits = part.trim_end_matches(['.', ':']).len();
        let zeros = part.bytes().take_while(|&byte| byte == b'0').count();
        &part[zeros.min(digits.saturating_sub(1))..]
    });
    unpadded.collect::<String>().parse().ok()
}

fn whole(call: &Call, index: usize) -> Outcome<IBig> {
    let number = call.number(index)?;
    let number = number.to_integer().filter(|_| number.is_integer());
    number.ok_or_else(|| CallError::at(index, "it must be a whole number"))
}

/// The number without its sign, if that fits an address.
fn magnitude(number: IBig) -> Option<u128> {
    u128::try_from(number.into_parts().1).ok()
}

fn cidrhost(call: &Call) -> Outcome {
    let network = Network::from_argument(call, 0)?;
    let highest = network.host_mask();
    let number = whole(call, 1)?;
    let host = match (number < IBig::ZERO, magnitude(number)) {
        (true, from_end) => from_end.and_then(|from_end| highest.checked_sub(from_end - 1)),
        (false, host) => host.filter(|&host| host <= highest),
    };
    let host = host.ok_or_else(|| {
        call.because(1, "it is outside the network", format!("the last host is {highest}"))
    })?;
    Ok(Value::string(network.address(network.first | host)))
}

fn cidrnetmask(call: &Call) -> Outcome {
    let network = Network::from_argument(call, 0)?;
    if network.width != 32 {
        return Err(CallError::at(0, "only an IPv4 network has a netmask"));
    }
    Ok(Value::string(network.address(!network.host_mask())))
}

/// With a negative argument OpenTofu leaves the network, and the result may be in a state.
/// A shorter prefix keeps its host bits, and a negative number counts in two's complement.
fn cidrsubnet(call: &Call) -> Outcome {
    let network = Network::from_argument(call, 0)?;
    let (added, number) = (call.integer(1)?, whole(call, 2)?);
    let length = added.saturating_add(network.length.into());
    if added > 0 {
        network.extended(call, 1)?;
    }
    let highest = u32::try_from(added).map_or(u128::MAX, ones);
    let outside = || call.because(2, "there is no such subnet", format!("use 0 to {highest}"));
    if magnitude(number.clone()).is_none_or(|number| number > highest) {
        return Err(outside());
    }
    // Past the width of an address, only a zero fits however far it is shifted.
    let shift = i64::from(network.width).saturating_sub(length).min(129) as usize;
    let first = magnitude(IBig::from(network.first) | (number << shift));
    let first = first.filter(|&first| first <= ones(network.width)).ok_or_else(outside)?;
    Ok(match u32::try_from(length) {
        Ok(length) => Value::string(Network { first, length, ..network }.notation()),
        Err(_) => Value::string("<nil>"),
    })
}

fn cidrsubnets(call: &Call) -> Outcome {
    let network = Network::from_argument(call, 0)?;
    let mut free = Some(network.first);
    let mut subnets = Vec::new();
    for index in 1..call.args.len() {
        if !(1..=32).contains(&call.integer(index)?) {
            return Err(CallError::at(index, "it must be from 1 to 32"));
        }
        let mut subnet = network.extended(call, index)?;
        let aligned = free.and_then(|free| free.checked_add(subnet.host_mask()));
        subnet.first = aligned
            .map(|within| within & !subnet.host_mask())
            .filter(|&first| first <= network.last())
            .ok_or_else(|| CallError::at(index, "the network has no room left for this subnet"))?;
        free = subnet.last().checked_add(1);
        subnets.push(subnet.notation());
    }
    Ok(string_list(subnets))
}

fn cidrcontains(call: &Call) -> Outcome {
    let outer = Network::from_argument(call, 0)?;
    let single = parse_address(call.text(1)?).and_then(|address| Network::new(address, None));
    let inner = single.map_or_else(|| Network::from_argument(call, 1), Ok)?;
    if inner.width != outer.width {
        return Err(CallError::at(1, "IPv4 and IPv6 cannot be compared"));
    }
    Ok(Value::bool(outer.first <= inner.first && inner.last() <= outer.last()))
}
