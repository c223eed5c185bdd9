package egress

import (
	"net/netip"
	"slices"

	"code.dny.dev/ssrf"
)

// Cloud metadata services return credentials, so only a single-address prefix allows one of these addresses.
var metadataAddresses = []netip.Addr{
	netip.MustParseAddr("169.254.169.254"), // most clouds
	netip.MustParseAddr("169.254.170.2"),   // Amazon ECS
	netip.MustParseAddr("169.254.170.23"),  // Amazon EKS
	netip.MustParseAddr("168.63.129.16"),   // Azure; in a public range
	netip.MustParseAddr("100.100.100.200"), // Alibaba
	netip.MustParseAddr("fd00:ec2::254"),   // Amazon EC2
	netip.MustParseAddr("fd00:ec2::23"),    // Amazon EKS
	netip.MustParseAddr("fd20:ce::254"),    // Google
}

func isMetadataAddress(addr netip.Addr) bool { return slices.Contains(metadataAddresses, addr) }

var publicAddressFilter = ssrf.New()

// An addressGuard decides which addresses may be dialled.
type addressGuard struct {
	allowedNetworks []netip.Prefix
}

func newAddressGuard(allow []netip.Prefix) addressGuard {
	const mappedBits = 96
	var g addressGuard
	for _, network := range allow {
		if network.Addr().Is4In6() && network.Bits() >= mappedBits {
			network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedBits)
		}
		g.allowedNetworks = append(g.allowedNetworks, network)
	}
	return g
}

// isAddressAllowed reports whether a request may be sent to addr. Without TLS, addr must be in an allowed network.
func (g addressGuard) isAddressAllowed(addr netip.Addr, usesTLS bool) bool {
	if !addr.IsValid() || addr.Zone() != "" {
		return false
	}
	addr = unwrapIPv4(addr)
	if isMetadataAddress(addr) {
		return slices.Contains(g.allowedNetworks, netip.PrefixFrom(addr, addr.BitLen()))
	}
	if slices.ContainsFunc(g.allowedNetworks, func(network netip.Prefix) bool { return network.Contains(addr) }) {
		return true
	}
	return usesTLS && publicAddressFilter.SafeAddr(addr) == nil
}

// unwrapIPv4 returns the IPv4 address embedded in an IPv4-mapped or NAT64 address, and any other address unchanged.
func unwrapIPv4(addr netip.Addr) netip.Addr {
	if ssrf.IPv6NAT64Prefix.Contains(addr) {
		return netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr.Unmap()
}
