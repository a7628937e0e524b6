package dev.sievert.agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.zip.CRC32;

/**
 * Instrumented classes from earlier runs, one file a class. An entry holds the original too, and is
 * used only if that is equal byte for byte. A checksum guards against damage and against concurrent
 * writers.
 */
final class ClassCache {
  private final File folder;

  /** Without a folder, nothing is cached. */
  ClassCache(File folder) {
    this.folder = folder;
  }

  Instrumented get(String key, byte[] original) {
    if (folder == null || fileOf(key).length() < 4) {
      return null;
    }
    byte[] content;
    try (RandomAccessFile in = new RandomAccessFile(fileOf(key), "r")) {
      content = new byte[(int) in.length()];
      in.readFully(content);
    } catch (IOException | SecurityException unreadable) {
      return null;
    }
    ByteBuffer entry = ByteBuffer.wrap(content);
    if (content.length < 4
        || entry.getInt() != checksum(content)
        || !Arrays.equals(take(entry), original)) {
      return null;
    }
    return new Instrumented(
        take(entry),
        entry.getInt(),
        entry.getInt(),
        new String(take(entry), StandardCharsets.UTF_8),
        new String(take(entry), StandardCharsets.UTF_8));
  }

  void put(String key, byte[] original, Instrumented result) {
    if (folder == null) {
      return;
    }
    byte[] outline = result.outline.getBytes(StandardCharsets.UTF_8);
    byte[] missing = result.missing.getBytes(StandardCharsets.UTF_8);
    ByteBuffer entry =
        ByteBuffer.allocate(
            28 + missing.length + original.length + result.bytes.length + outline.length);
    entry
        .putInt(0)
        .putInt(original.length)
        .put(original)
        .putInt(result.bytes.length)
        .put(result.bytes);
    entry
        .putInt(result.numberOffset)
        .putInt(result.methodCount)
        .putInt(outline.length)
        .put(outline)
        .putInt(missing.length)
        .put(missing);
    entry.putInt(0, checksum(entry.array()));
    try (FileOutputStream out = new FileOutputStream(fileOf(key))) {
      out.write(entry.array());
    } catch (IOException | SecurityException unwritable) {
      // The class is instrumented again next time.
    }
  }

  private File fileOf(String key) {
    return new File(folder, Integer.toHexString(key.hashCode()));
  }

  private static byte[] take(ByteBuffer entry) {
    byte[] part = new byte[entry.getInt()];
    entry.get(part);
    return part;
  }

  private static int checksum(byte[] entry) {
    CRC32 crc = new CRC32();
    crc.update(entry, 4, entry.length - 4);
    return (int) crc.getValue();
  }
}
