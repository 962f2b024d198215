import { ImageOff } from "lucide-react";
import { useEffect, useState } from "react";

import { EmptyState } from "../../ui";
import type { Content } from "../content/detect";
import styles from "./viewer.module.css";

export function Picture({ content: { bytes, imageType } }: { content: Content }) {
  const [url, setUrl] = useState<string>();
  const [brokenUrl, setBrokenUrl] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(new Blob([bytes], { type: imageType }));
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [bytes, imageType]);
  if (url && url === brokenUrl) return <EmptyState icon={ImageOff} title="This image is damaged or incomplete" />;
  return (
    <div className={styles.picture}>
      <img src={url} alt="The FlowFile's content" onError={() => setBrokenUrl(url)} />
    </div>
  );
}
