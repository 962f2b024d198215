import { lazy } from "react";

import { useSession } from "../api";
import { href } from "../app/router";
import { useTitle } from "../app/title";
import FlowsPage from "../screens/flows/FlowsPage";
import { ErrorBoundary } from "../ui";
import { NotAllowed, NotFound } from "./NoPage";
import styles from "./shell.module.css";
import { NavLink, TopBar } from "./TopBar";

const PAGES = [
  { path: "", label: "Flows", Component: FlowsPage },
  { path: "users", label: "Users", Component: lazy(() => import("../screens/access/UsersPage")), isForAdmins: true },
  {
    path: "audit",
    label: "Audit trail",
    Component: lazy(() => import("../screens/access/AuditPage")),
    isForAdmins: true,
  },
  { path: "account", label: "Account", Component: lazy(() => import("../screens/access/AccountPage")) },
];

/** The pages that belong to no one flow. */
export function ServerPage({ page }: { page: string }) {
  const { isAdmin } = useSession();
  const allowed = PAGES.filter(({ isForAdmins }) => isAdmin || !isForAdmins);
  const current = PAGES.find(({ path }) => path === (page === "flows" ? "" : page));
  useTitle(current?.label ?? "Not found");

  function content() {
    if (!current) return <NotFound />;
    return allowed.includes(current) ? <current.Component /> : <NotAllowed who="admins" />;
  }

  return (
    <>
      <TopBar
        links={allowed.map(({ path, label }) => (
          <NavLink key={path} href={href([path])} isCurrent={path === current?.path}>
            {label}
          </NavLink>
        ))}
      />
      <main className={styles.main}>
        <ErrorBoundary key={page}>{content()}</ErrorBoundary>
      </main>
    </>
  );
}
