import { MIRROR_ADDRESS } from '../../mirror/site.ts';
import type { FirewallRule, HostNetwork } from '../hosts.ts';

export const CLOSED: HostNetwork = { ingress: [], egress: [], internet: false };

/** What a host looks for on its VPC's bridge. A VPC may also use public addresses, hence the host's own block. */
export const localRanges = (privateIp: string): string[] => [
  ...['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10'],
  `${privateIp.split('.').slice(0, 2).join('.')}.0.0/16`,
];

const opens = ({ protocol, ports }: FirewallRule, port: number): boolean =>
  protocol === 'all' || (protocol === 'tcp' && (!ports || (ports.from <= port && port <= ports.to)));

/** The mirror stands in for sites that are served over HTTPS, from addresses that nobody can list. */
const reachesMirror = ({ internet, egress }: HostNetwork): boolean =>
  internet && egress.some((rule) => rule.cidrs.includes('0.0.0.0/0') && opens(rule, 443));

function accept(side: 'saddr' | 'daddr', { protocol, ports, cidrs }: FirewallRule): string[] {
  const addresses = cidrs.filter((cidr) => /^[\d.]+(\/\d+)?$/.test(cidr));
  if (addresses.length === 0) return [];
  const match = [`ip ${side} { ${addresses.join(', ')} }`];
  if (protocol !== 'all') match.push(`meta l4proto ${protocol}`);
  if (ports && (protocol === 'tcp' || protocol === 'udp')) match.push(`th dport ${ports.from}-${ports.to}`);
  return [`${match.join(' ')} accept`];
}

/** A host's security groups as an nftables script, which replaces the previous one in a single step. */
export function ruleset(network: HostNetwork, privateIp: string, mirrorPort: number): string {
  return `
    table inet sandbox
    delete table inet sandbox
    table inet sandbox {
      chain inbound {
        type filter hook prerouting priority -150; policy drop;
        iifname != "eth0" accept
        ct state established,related accept
        ${network.ingress.flatMap((rule) => accept('saddr', rule)).join('\n')}
      }
      chain outbound {
        type filter hook output priority 0; policy drop;
        ${reachesMirror(network) ? '' : `ip daddr ${MIRROR_ADDRESS} meta l4proto tcp reject with tcp reset`}
        goto egress
      }
      # Containers on a bridge are held to the same rules as their host.
      chain forwarded {
        type filter hook forward priority 0; policy drop;
        goto egress
      }
      chain egress {
        oifname != "eth0" accept
        ip daddr != { ${localRanges(privateIp).join(', ')} } reject
        ct state established,related accept
        ${network.egress.flatMap((rule) => accept('daddr', rule)).join('\n')}
      }
      # apt and Docker ask on port 80, where a listener would be in the way of the host's own web server.
      chain mirror {
        type nat hook output priority -100;
        ip daddr ${MIRROR_ADDRESS} tcp dport 80 dnat ip to ${MIRROR_ADDRESS}:${mirrorPort}
      }
    }
  `;
}
