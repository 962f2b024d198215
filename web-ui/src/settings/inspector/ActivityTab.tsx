import { History, TriangleAlert } from "lucide-react";

import { useSession } from "../../api";
import { HourChart, navigate, useProcessorStatus, viewHref } from "../../flow";
import { Button, Card, formatNumber, formatRate, Row, Table } from "../../ui";
import styles from "../settings.module.css";

export function ActivityTab({ name }: { name: string }) {
  const status = useProcessorStatus(name);
  const sent = Object.entries(status?.sent ?? {}).map(
    ([relationship, traffic]) => [`Out by ${relationship}`, traffic] as const,
  );
  const rows = [["In", status?.taken ?? { total: 0, rate: 0 }] as const, ...sent];
  return (
    <div className={styles.tab}>
      <HourChart processor={name} />
      <Card>
        <Table label="Totals">
          <thead>
            <tr>
              <th>Since the server started</th>
              <th className="numeric">Total</th>
              <th className="numeric">Now</th>
            </tr>
          </thead>
          <tbody>
            {rows.map(([label, { total, rate }]) => (
              <tr key={label}>
                <td className="truncate">{label}</td>
                <td className="numeric">{formatNumber(total)}</td>
                <td className="numeric">{formatRate(rate)}</td>
              </tr>
            ))}
            {status && status.held > 0 && (
              <tr>
                <td>Held in its bins</td>
                <td />
                <td className="numeric">{formatNumber(status.held)}</td>
              </tr>
            )}
          </tbody>
        </Table>
      </Card>
      {useSession().canEdit && (
        <Row>
          <Button icon={History} onClick={() => navigate(viewHref("history", { processor: name }))}>
            Its history
          </Button>
          <Button icon={TriangleAlert} onClick={() => navigate(viewHref("dead-letters", { processor: name }))}>
            Its dead letters
          </Button>
        </Row>
      )}
    </div>
  );
}
