import { CircleUser, Keyboard, LogOut, Monitor, Moon, ScrollText, Sun, Users } from "lucide-react";
import type { ReactNode } from "react";

import { api, useSession } from "../api";
import { setToken } from "../api/token";
import { href, navigate } from "../app/router";
import { roleLabel } from "../screens/access/fields";
import { PausedBanner } from "../screens/nodes/notices";
import { chooseTheme, IconButton, Logo, Menu, toastError, useThemeChoice } from "../ui";
import { PasswordBanner, UnreachableBanner } from "./banners";
import { showShortcuts } from "./ShortcutSheet";
import styles from "./TopBar.module.css";

const THEMES = [
  { choice: "system", label: "System", icon: Monitor },
  { choice: "light", label: "Light", icon: Sun },
  { choice: "dark", label: "Dark", icon: Moon },
] as const;

async function signOut(hasAccount: boolean) {
  navigate(href([]));
  // This browser forgets the session even if it has ended already, or the server cannot be told.
  if (hasAccount) await api.DELETE("/api/session").catch(() => undefined);
  setToken(null);
  location.reload();
}

function UserMenu() {
  const { user, isAdmin, hasAccount } = useSession();
  const chosen = useThemeChoice();
  const open = (page: string) => () => navigate(href([page]));
  return (
    <Menu
      trigger={
        <button className={styles.avatar} aria-label={`Menu for ${user.name}`}>
          {[...user.name][0]?.toUpperCase()}
        </button>
      }
      items={[
        { heading: `${user.name} · ${roleLabel(user.role)}` },
        { label: "Account", icon: CircleUser, onSelect: open("account") },
        isAdmin && { label: "Users", icon: Users, onSelect: open("users") },
        isAdmin && { label: "Audit trail", icon: ScrollText, onSelect: open("audit") },
        "separator",
        { heading: "Theme" },
        ...THEMES.map(({ choice, ...item }) => ({
          ...item,
          checked: choice === chosen,
          onSelect: () => chooseTheme(choice),
        })),
        "separator",
        { label: "Sign out", icon: LogOut, onSelect: () => signOut(hasAccount).catch(toastError) },
      ]}
    />
  );
}

export function NavLink({ href, isCurrent, children }: { href: string; isCurrent: boolean; children: ReactNode }) {
  return (
    <a className={styles.link} href={href} aria-current={isCurrent ? "page" : undefined}>
      {children}
    </a>
  );
}

interface TopBarProps {
  /** After the logo. By default, the product's name. */
  title?: ReactNode;
  links?: ReactNode;
  tools?: ReactNode;
  banners?: ReactNode;
}

export function TopBar({ title, links, tools, banners }: TopBarProps) {
  return (
    <header>
      <div className={styles.bar}>
        <a className={styles.home} href={href([])} aria-label="Millrace: all flows" title="All flows">
          <Logo />
          {!title && "Millrace"}
        </a>
        {title}
        <nav className={styles.links} aria-label="Views">
          {links}
        </nav>
        {tools}
        <IconButton icon={Keyboard} label="Keyboard shortcuts" shortcut="?" onClick={showShortcuts} />
        <UserMenu />
      </div>
      <UnreachableBanner />
      <PausedBanner />
      {banners}
      <PasswordBanner />
    </header>
  );
}
