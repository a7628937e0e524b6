package dev.sievert.javac;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.util.Arrays;

/** Turns javac's positions, which count characters, into offsets in a file. */
final class ByteOffsets {
  private final int[] offsets;

  ByteOffsets(byte[] bytes, Charset charset) {
    offsets = new int[bytes.length + 1];
    Arrays.fill(offsets, bytes.length);
    CharsetDecoder decoder =
        charset
            .newDecoder()
            .onMalformedInput(CodingErrorAction.REPLACE)
            .onUnmappableCharacter(CodingErrorAction.REPLACE);
    ByteBuffer in = ByteBuffer.wrap(bytes);
    CharBuffer out = CharBuffer.allocate(bytes.length + 2);
    int room = 1;
    while (in.hasRemaining()) {
      int characters = out.position();
      offsets[characters] = in.position();
      // As a Buffer, it has the same method in Java 8.
      Buffer window = out;
      window.limit(characters + room);
      decoder.decode(in, out, true);
      // A surrogate pair needs room for two.
      room = out.position() == characters ? 2 : 1;
    }
  }

  int of(long position) {
    return offsets[(int) Math.min(position, offsets.length - 1)];
  }
}
