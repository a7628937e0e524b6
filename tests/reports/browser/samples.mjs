// Text that would do harm if the page took it for markup.

export const HOSTILE_FILE = "=a <b>&|%,:.c";
export const MARKUP = "</script><img src=x onerror=alert(1)>]]>`` [a](b)";
