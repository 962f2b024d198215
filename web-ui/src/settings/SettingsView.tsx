import { EmptyState } from "../ui";

export default function SettingsView() {
  return <EmptyState title="SettingsView" />;
}
