import { Compass, Lock } from "lucide-react";

import { href, navigate } from "../app/router";
import { Button, EmptyState } from "../ui";

const home = <Button onClick={() => navigate(href([]))}>Go to the flows</Button>;

export function NotFound({ title = "There is no such page" }: { title?: string }) {
  return <EmptyState icon={Compass} title={title} action={home} />;
}

export function NotAllowed({ who }: { who: string }) {
  return (
    <EmptyState icon={Lock} title={`Only ${who} can see this`} action={home}>
      An admin can change your role.
    </EmptyState>
  );
}
